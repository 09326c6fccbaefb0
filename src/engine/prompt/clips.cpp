#include "engine/prompt/clips.h"

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "models/common/chat_renderer.h"

namespace fovea {
namespace {

int usual_clip_room(int context) {
  return context - context / 4;
}

PlannedClip fit_clip(const LoadedModel& model, const VideoTiler& tiler, const Video& video, int room) {
  const PromptFormat& format = *model.format;
  VideoLimits limits{model.video_limits,
                     most_tile_tokens(*model.tiler, video.info().size, model.image_limits), room};
  for (;;) {
    VideoPlan plan = tiler.plan(video.info(), limits, video.budget());
    const PromptText markup = PromptText::markup(format.video().expansion(plan));
    const auto tokens = static_cast<int>(format.tokenize_raw(markup, plan.tile_plans()).tokens.size());
    const bool is_smallest = plan.tokens() > limits.context_tokens;
    if (tokens <= room || is_smallest)
      return {.video = video, .plan = std::move(plan), .prompt_tokens = tokens};
    limits.context_tokens = static_cast<int>(plan.tokens() * room / tokens);
  }
}

}  // namespace

const std::string& name_of(const ImageSource& source) {
  const auto* tile = std::get_if<ClipTile>(&source);
  return tile != nullptr ? tile->clip->video.name() : std::get<Image>(source).name();
}

SharedClip plan_clip(const LoadedModel& model, const Video& video, std::optional<int> room) {
  const VideoTiler& tiler = model.video.tiler(video.name());
  const int context = model.info.context;
  const bool has_budget = model.video_limits.max_tokens || video.budget().max_tokens;
  std::shared_ptr<PlannedClip> clip;
  try {
    clip = std::make_shared<PlannedClip>(
        fit_clip(model, tiler, video, room.value_or(has_budget ? context : usual_clip_room(context))));
  } catch (const Error& error) {
    fail_in(video.name(), error);
  }
  clip->key = video.cache_key();
  return clip;
}

std::optional<int> room_for_clips(std::span<const SharedClip> clips, int prompt_tokens, int context) {
  const auto tokens_within = [&](int room) {
    std::int64_t tokens = 0;
    for (const SharedClip& clip : clips) tokens += std::min(clip->prompt_tokens, room);
    return tokens;
  };
  const std::int64_t left = context - (prompt_tokens - tokens_within(INT_MAX));
  const std::int64_t spare = std::max(left - context / 8, left / 2);
  if (spare <= 0 || tokens_within(INT_MAX) <= spare) return std::nullopt;
  // In large steps, since a clip whose plan changes from one turn to the next is encoded again.
  int room = usual_clip_room(context);
  while (room > 1 && tokens_within(room) > spare) room /= 2;
  return room;
}

PromptText expand_clips(const PromptFormat& format, const PromptText& text, std::span<const SharedClip> clips,
                        std::vector<ImageSource>& images, std::vector<ImagePlan>& plans) {
  const VideoMarkup& markup = format.video();
  const auto expansion = [&](std::size_t i) { return markup.expansion(clips[i]->plan); };
  PromptText expanded = expand_placeholders(text, markup.placeholder, clips.size(), expansion, "video");

  const std::string image_placeholder = format.placeholder(0).str();
  std::size_t next_image = text.find_markup(image_placeholder);
  std::size_t from = 0;
  std::ptrdiff_t place = 0;
  for (const SharedClip& clip : clips) {
    const std::size_t at = text.find_markup(markup.placeholder, from);
    from = at + markup.placeholder.size();
    // Stray placeholders in a raw prompt are refused later.
    for (; next_image < at && place < std::ssize(images); ++place)
      next_image = text.find_markup(image_placeholder, next_image + image_placeholder.size());
    std::vector<ImageSource> tiles;
    for (int i = 0; i < clip->plan.tiles(); ++i) tiles.emplace_back(ClipTile{clip, i});
    images.insert(images.begin() + place, tiles.begin(), tiles.end());
    const std::vector<ImagePlan> tile_plans = clip->plan.tile_plans();
    plans.insert(plans.begin() + place, tile_plans.begin(), tile_plans.end());
    place += std::ssize(tiles);
  }
  return expanded;
}

}  // namespace fovea
