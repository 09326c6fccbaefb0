#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "models/common/area_resize.h"
#include "models/common/frame_sampling.h"
#include "models/common/settings.h"
#include "models/qwen/qwen.h"

namespace fovea::qwen {
namespace {

/// `num_frames` fixes the number, in place of a range.
int read_frame_count(const Config& settings, std::string_view key, int fallback) {
  return settings.size("num_frames", settings.size(key, fallback));
}

/// Consecutive frames, usually two, are one tile. Qwen2.5-VL's processor takes every frame unless it is given
/// a rate; here it gets the one that its makers pass, as the later models do.
class PairTiler final : public VideoTiler {
 public:
  PairTiler(const QwenConfig& model, const Config& settings, int pair)
      : VideoTiler({read_fps(settings, 2), read_frame_count(settings, "max_frames", 768)}, pair),
        is_qwen3_(model.is_qwen3),
        pair_(pair),
        unit_(model.patch * model.merge),
        fewest_frames_(read_frame_count(settings, "min_frames", 4)),
        pixels_(read_video_pixels(model, settings)),
        filter_(read_filter(settings, Filter::bicubic)) {
    if (settings.get("cap_pixels_per_frame", false))
      capped_pixels_ = area_of(settings.size("max_video_tokens", is_qwen3_ ? 768 : 128'000));
  }

  RgbImage resample(const RgbImage& frame, const ImagePlan& tile, ThreadPool* pool) const override {
    return resize_frame(frame, tile.resized, filter_, pool);
  }

 private:
  double area_of(int tokens) const { return static_cast<double>(tokens) * unit_ * unit_; }

  /// The references refuse less than a pair. Here a lone frame is repeated.
  std::vector<int> sample(const VideoInfo& video, const FrameRule& rule) const override {
    const double wanted = std::max<double>(video.seconds() * rule.fps.value_or(2), fewest_frames_);
    const auto count = static_cast<int>(std::min<double>(wanted, std::min(rule.max_frames, video.frames)));
    if (!is_qwen3_) return starts_of_parts(video.frames, count < pair_ ? count : count / pair_ * pair_);
    std::vector<int> frames;
    for (const double place : evenly_spaced(0, video.frames - 1, count))
      frames.push_back(static_cast<int>(std::nearbyint(place)));  // ties to even
    return frames;
  }

  /// With `cap_pixels_per_frame`, Qwen3-VL limits each frame too, and Qwen2.5-VL the whole clip.
  double most_pixels(int frames) const {
    if (!capped_pixels_) return pixels_.most_pixels;
    const double floor = std::floor(pixels_.fewest_pixels * 1.05);
    if (is_qwen3_)
      return std::max(std::min(*capped_pixels_, std::floor(pixels_.most_pixels / frames)), floor) * frames;
    return std::max(
        std::min(pixels_.most_pixels, std::floor(std::floor(*capped_pixels_ * 0.9) * pair_ / frames)), floor);
  }

  ImagePlan plan_tile(Size frame, int frames, int tokens) const override {
    frame = usable_size(frame, unit_, is_qwen3_ ? truncated_sliver : nullptr);
    const int counted = is_qwen3_ ? round_up(frames, pair_) : 1;
    const double most = std::min(most_pixels(frames), area_of(kMostAreaTokens) * counted);
    Size grid = grid_for_area(frame, unit_, std::min(pixels_.fewest_pixels, most), most, counted);
    if (grid.width * grid.height > tokens)
      grid = grid_trimmed_to(grid_scaled_to(frame, unit_, area_of(tokens)), tokens);
    return single_tile_plan({grid.width * unit_, grid.height * unit_}, grid, unit_);
  }

  bool is_qwen3_;
  int pair_;
  int unit_;
  int fewest_frames_;
  AreaLimits pixels_;
  std::optional<double> capped_pixels_;
  Filter filter_;
};

}  // namespace

AreaLimits read_video_pixels(const QwenConfig& model, const Config& video_settings) {
  const double token = model.is_qwen3 ? 32 * 32 : 28 * 28;
  // Qwen3-VL's processor heeds only `size`.
  const auto read = [&](const char* key, const char* size_key, int tokens) {
    return read_area(video_settings, model.is_qwen3 ? size_key : key, size_key, tokens * token);
  };
  return {read("min_pixels", "shortest_edge", 128), read("max_pixels", "longest_edge", 768)};
}

std::unique_ptr<VideoTiler> load_video_tiler(const ModelFolder& folder) {
  const QwenConfig model(folder.config("config.json"));
  const Config settings = read_video_settings(folder);
  require_same_colours(settings, read_tower(model, read_image_settings(folder)).patching);
  const int pair = model.vision.size("temporal_patch_size", 2);
  if (pair > 8) model.vision.reject("temporal_patch_size", "must be at most 8 for a video");
  // Positions are floats, which must stay exact to the end of the longest clip.
  if (const double steps = model.vision.get("tokens_per_second", 0.0); !(steps >= 0 && steps <= 100))
    model.vision.reject("tokens_per_second", "must be from 0 to 100 for a video");
  return std::make_unique<PairTiler>(model, settings, pair);
}

}  // namespace fovea::qwen
