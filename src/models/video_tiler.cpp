#include "models/video_tiler.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/numbers.h"

namespace fovea {
namespace {

/// About 480x270 pixels. Fewer frames of this size show more than many smaller ones.
constexpr int kUsefulTileTokens = 128;

void check_video_info(const VideoInfo& video) {
  if (video.size.width < 1 || video.size.height < 1)
    fail("a video cannot be {}x{} pixels", video.size.width, video.size.height);
  if (video.frames < 1 || !std::isfinite(video.fps) || video.fps <= 0 || video.seconds() > INT_MAX)
    fail("a video cannot have {} frames at {} a second", video.frames, video.fps);
}

FrameRule chosen_rule(FrameRule rule, const VideoBudget& limits, const VideoBudget& request) {
  for (const VideoBudget* budget : {&limits, &request}) {
    check_video_budget(*budget);
    if (budget->fps) rule.fps = budget->fps;
    if (budget->max_frames) rule.max_frames = *budget->max_frames;
  }
  rule.max_frames = std::min(rule.max_frames, limits.max_frames.value_or(kMostSampledFrames));
  return rule;
}

/// What would let the model see all of `full`. Empty if the caller has asked for less.
std::string need_for_detail(const VideoPlan& full, const VideoLimits& limits, int budget) {
  if (limits.context_tokens < std::min<std::int64_t>(full.tokens(), budget)) return "a longer context";
  if (full.tokens() <= budget) return fmt::format("a limit of {} image tokens", full.tile.tokens());
  const bool is_default = !limits.budget.max_tokens && budget == kDefaultVideoTokens;
  return is_default ? fmt::format("a limit of {} video tokens", full.tokens()) : "";
}

std::string describe_frames(const VideoPlan& plan) {
  return fmt::format("{} frame{} of {}x{} pixels", plan.frames.size(), plan.frames.size() == 1 ? "" : "s",
                     plan.frame_size().width, plan.frame_size().height);
}

}  // namespace

int VideoPlan::tiles() const {
  return divide_up(static_cast<int>(frames.size()), frames_per_tile);
}

std::vector<int> VideoPlan::frames_of(int index) const {
  std::vector<int> own;
  for (int i = index * frames_per_tile; std::ssize(own) < frames_per_tile; ++i)
    own.push_back(i < std::ssize(frames) ? frames[i] : frames.back());
  return own;
}

std::vector<ImagePlan> VideoPlan::tile_plans() const {
  // In the references' order of operations, since positions are rounded down from it.
  const double sampled_fps = static_cast<double>(frames.size()) / source.frames * source.fps;
  std::vector<ImagePlan> plans(tiles(), tile);
  for (int i = 0; i < tiles(); ++i) plans[i].in_clip = {i, tiles(), frames_per_tile / sampled_fps};
  plans.front().notice = notice;
  return plans;
}

VideoCost VideoPlan::cost() const {
  return {frames, frame_size(), tiles(), static_cast<int>(tokens()), notice};
}

VideoPlan VideoTiler::plan(const VideoInfo& video, const VideoLimits& limits,
                           const VideoBudget& request) const {
  check_video_info(video);
  const FrameRule rule = chosen_rule(usual_, limits.budget, request);
  VideoPlan full{video, sample(video, rule), frames_per_tile_};
  full.tile = plan_tile(video.size, static_cast<int>(full.frames.size()), INT_MAX);

  const int limit = limits.budget.max_tokens.value_or(kDefaultVideoTokens);
  const int budget = std::min(limit, request.max_tokens.value_or(INT_MAX));
  VideoPlan result = reduced(full, rule, std::clamp(limits.context_tokens, 1, budget), limits.tile_tokens);
  if (result.tokens() > limit) {
    fail({remedy::raise(Setting::video_max_tokens)},
         "this model needs at least {} tokens for a video, but the limit is {}", result.tokens(), limit);
  }
  if (result.tokens() > budget)
    fail("this model needs at least {} tokens for a video, but the budget is {}", result.tokens(), budget);

  const std::string need = need_for_detail(full, limits, budget);
  if (result.tokens() < full.tokens() && !need.empty()) {
    result.notice = fmt::format("reduced from {} to {}, which is {} tokens; the model's full detail needs {}",
                                describe_frames(full), describe_frames(result), result.tokens(), need);
  }
  return result;
}

VideoPlan VideoTiler::reduced(VideoPlan plan, FrameRule rule, int tokens, int tile_tokens) const {
  if (plan.tokens() <= tokens && plan.tile.tokens() <= tile_tokens) return plan;
  const Size size = plan.source.size;
  const int useful = std::min({kUsefulTileTokens, tokens, tile_tokens});
  const int tiles = std::max(tokens / plan_tile(size, frames_per_tile_, useful).tokens(), 1);
  if (tiles < plan.tiles()) {
    rule.max_frames = tiles * frames_per_tile_;
    plan.frames = sample(plan.source, rule);
  }
  const auto frames = static_cast<int>(plan.frames.size());
  const int share = std::min(tokens / plan.tiles(), tile_tokens);
  // Sides round down, so asking for just the share could lose a row that fits.
  plan.tile = plan_tile(size, frames, std::max(share, useful));
  if (plan.tile.tokens() > share) plan.tile = plan_tile(size, frames, share);
  return plan;
}

void check_video_budget(const VideoBudget& budget) {
  if (budget.fps && !(std::isfinite(*budget.fps) && *budget.fps > 0))
    fail("the frames taken for each second of a video must be above 0, not {}", *budget.fps);
  if (budget.max_frames && (*budget.max_frames < 1 || *budget.max_frames > kMostSampledFrames))
    fail("the frames taken of a video must be from 1 to {}, not {}", kMostSampledFrames, *budget.max_frames);
  if (budget.max_tokens && *budget.max_tokens < 1)
    fail("the tokens for a video must be at least 1, not {}", *budget.max_tokens);
}

int most_tile_tokens(const Tiler& tiler, Size frame, const ImageBudget& image_limits) {
  // Rounding may give a picture of this shape a few more than a square one.
  return std::max(tiler.most_tokens(image_limits), tiler.plan(frame, image_limits).tokens());
}

}  // namespace fovea
