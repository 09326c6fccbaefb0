#include "models/common/frame_sampling.h"

#include <fmt/core.h>

#include "models/common/settings.h"

namespace fovea {

Config read_video_settings(const ModelFolder& folder) {
  const Config processor = folder.optional_config("processor_config.json");
  if (processor.has_section("video_processor")) return processor.section("video_processor");
  const Config own = folder.optional_config("video_preprocessor_config.json");
  return own.keys().empty() ? folder.optional_config("preprocessor_config.json") : own;
}

void require_same_colours(const Config& video_settings, const Patching& images) {
  require_flag(video_settings, "do_resize", true);
  const Patching frames = read_patching(video_settings, images);
  if (frames.mean != images.mean) video_settings.reject("image_mean", "must be the same as for images");
  if (frames.deviation != images.deviation)
    video_settings.reject("image_std", "must be the same as for images");
}

double read_fps(const Config& settings, double fallback) {
  const double fps = settings.get("fps", fallback);
  if (fps <= 0) settings.reject("fps", "must be above 0");
  return fps;
}

std::vector<double> evenly_spaced(int first, int last, int count) {
  std::vector<double> places(count, first);
  if (count == 1) return places;
  const double step = static_cast<double>(last - first) / (count - 1);
  for (int i = 1; i < count; ++i) places[i] = i + 1 < count ? i * step + first : last;
  return places;
}

std::vector<int> starts_of_parts(int frames, int count) {
  std::vector<int> starts;
  for (std::int64_t i = 0; i < count; ++i) starts.push_back(static_cast<int>(i * frames / count));
  return starts;
}

std::string minutes_and_seconds(double seconds) {
  const auto whole = static_cast<int>(seconds);
  return fmt::format("{:02}:{:02}", whole / 60, whole % 60);
}

}  // namespace fovea
