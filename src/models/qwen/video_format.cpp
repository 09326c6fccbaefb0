#include <algorithm>
#include <cmath>

#include "models/qwen/qwen.h"

namespace fovea::qwen {
namespace {

/// From Qwen3-VL on, each pair of frames is an image of its own, after its mean time in words.
void stamp_pairs(FormatSettings& settings) {
  settings.video.expansion = [image = settings.placeholder](const VideoPlan& plan) {
    std::string text;
    for (int tile = 0; tile < plan.tiles(); ++tile) {
      const std::vector<int> frames = plan.frames_of(tile);
      const double seconds = (plan.seconds_at(frames.front()) + plan.seconds_at(frames.back())) / 2;
      text += fmt::format("<{:.1f} seconds>{}", seconds, image);
    }
    return text;
  };
}

/// In Qwen2.5-VL, all pairs lie between one pair of markers.
void join_pairs(FormatSettings& settings) {
  settings.video.expansion = [image = settings.placeholder](const VideoPlan& plan) {
    std::string text;
    for (int tile = 0; tile < plan.tiles(); ++tile) text += image;
    return text;
  };
  settings.expansion = [as_image = settings.expansion](const ImagePlan& plan) {
    std::string text = as_image(plan);
    if (plan.in_clip.index > 0) text.erase(0, text.find('>') + 1);
    if (plan.in_clip.index + 1 < plan.in_clip.tiles) text.erase(text.rfind('<'));
    return text;
  };
}

/// There t tells the time, while every pair's y and x count from the clip's start. What follows the clip lies
/// beyond the largest of the three.
void position_pairs_by_time(float steps_per_second, FormatSettings& settings) {
  settings.arrange = [=, as_image = settings.arrange](std::span<RowLayout> rows, int length,
                                                      const ImagePlan& plan) {
    as_image(rows, length, plan);
    const ClipPlace& place = plan.in_clip;
    if (place.tiles == 1) return;
    // In float32, as the reference rounds it.
    const float interval = steps_per_second * static_cast<float>(place.seconds_per_tile);
    const auto time_of = [&](int tile) { return std::floor(static_cast<float>(tile) * interval); };
    const float time = time_of(place.index);
    const auto side = static_cast<float>(std::max(plan.grid.width, plan.grid.height));
    const float next = place.index + 1 < place.tiles ? time_of(place.index + 1) : std::max(time + 1, side);
    // A position's y and x are added to its t.
    for (RowLayout& row : rows.first(length))
      row.position = {row.position.t, row.position.y - time, row.position.x - time};
    for (RowLayout& row : rows.subspan(length)) row.position.t += next - time - side;
  };
}

}  // namespace

void add_video_format(const QwenConfig& model, FormatSettings& settings) {
  settings.video.placeholder = "<|vision_start|><|video_pad|><|vision_end|>";
  settings.video_token = "<|video_pad|>";
  if (model.is_qwen3) return stamp_pairs(settings);
  join_pairs(settings);
  position_pairs_by_time(static_cast<float>(model.vision.get("tokens_per_second", 0.0)), settings);
}

}  // namespace fovea::qwen
