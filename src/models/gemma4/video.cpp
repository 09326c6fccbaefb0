#include <algorithm>

#include "models/common/frame_sampling.h"
#include "models/common/settings.h"
#include "models/gemma4/gemma4.h"

namespace fovea::gemma4 {
namespace {

FrameRule read_frame_rule(const Config& settings) {
  if (!settings.has("fps")) return {.max_frames = settings.size("num_frames", 32)};
  return {read_fps(settings, 1), settings.size("num_frames", kMostSampledFrames)};
}

/// A fixed number of frames, each an image with a small budget.
class BudgetFrameTiler final : public VideoTiler {
 public:
  BudgetFrameTiler(const Config& config, const Config& settings)
      : VideoTiler(read_frame_rule(settings)),
        geometry_(config),
        usual_budget_(read_budget_index(geometry_, settings, kBudgets[0])),
        filter_(read_filter(settings, Filter::bicubic)) {
    require_unit_range(settings);
    // The model centres the pixels itself.
    if (settings.get("do_normalize", true)) require_same_colours(settings, {.deviation = {1, 1, 1}});
  }

  RgbImage resample(const RgbImage& frame, const ImagePlan& tile, ThreadPool* pool) const override {
    return resize_frame(frame, tile.resized, filter_, pool);
  }

 private:
  /// The reference refuses a clip with fewer frames than it wants. Here such a clip gives them all.
  std::vector<int> sample(const VideoInfo& video, const FrameRule& rule) const override {
    const int most = std::min(rule.max_frames, video.frames);
    const double wanted = rule.fps ? video.seconds() * *rule.fps : most;
    return starts_of_parts(video.frames, static_cast<int>(std::clamp<double>(wanted, 1, most)));
  }

  ImagePlan plan_tile(Size frame, int /*frames*/, int tokens) const override {
    for (int index = usual_budget_;; --index) {
      ImagePlan plan = plan_for_budget(geometry_, frame, kBudgets[index]);
      if (plan.tokens() <= tokens || index == 0) return plan;
    }
  }

  Gemma4Geometry geometry_;
  int usual_budget_;  ///< an index into kBudgets
  Filter filter_;
};

std::string clip_expansion(const VideoPlan& plan) {
  std::string text;
  for (const int frame : plan.frames)
    text +=
        fmt::format("{}{} <|image|>", text.empty() ? "" : " ", minutes_and_seconds(plan.seconds_at(frame)));
  return text;
}

}  // namespace

std::unique_ptr<VideoTiler> load_video_tiler(const ModelFolder& folder) {
  return std::make_unique<BudgetFrameTiler>(folder.config("config.json"), read_video_settings(folder));
}

VideoMarkup video_markup() {
  return {"<|video|>", clip_expansion};
}

}  // namespace fovea::gemma4
