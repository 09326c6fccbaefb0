#include <algorithm>
#include <array>
#include <cmath>

#include "models/common/frame_sampling.h"
#include "models/common/settings.h"
#include "models/idefics3/idefics3.h"

namespace fovea::idefics3 {
namespace {

/// Each frame is one square tile.
class SquareFrameTiler final : public VideoTiler {
 public:
  SquareFrameTiler(const Config& config, const Idefics3Video& settings)
      : VideoTiler(settings.rule), geometry_(config), settings_(settings) {}

  RgbImage resample(const RgbImage& frame, const ImagePlan& tile, ThreadPool* pool) const override {
    const RgbImage scaled = resize_frame(frame, tile.resized, settings_.filter, pool);
    return resize_frame(scaled, {geometry_.tile, geometry_.tile}, settings_.filter, pool);
  }

 private:
  std::vector<int> sample(const VideoInfo& video, const FrameRule& rule) const override {
    const double fps = rule.fps.value_or(1);
    const auto count =
        static_cast<int>(std::clamp<double>(std::nearbyint(fps * video.seconds()), 1, rule.max_frames));
    int first = 0;
    int last = video.frames - 1;
    // A long clip loses a second at each end. The reference does multiply here.
    if (video.seconds() - 2 > rule.max_frames * fps) {
      first = static_cast<int>(video.fps);
      last = std::min(last, static_cast<int>(video.frames - video.fps));
    }
    std::vector<int> frames;
    for (const double place :
         first < last ? evenly_spaced(first, last, count) : evenly_spaced(0, video.frames - 1, count)) {
      const auto frame = static_cast<int>(place);
      if (frames.empty() || frames.back() != frame) frames.push_back(frame);
    }
    return frames;
  }

  ImagePlan plan_tile(Size frame, int /*frames*/, int /*tokens*/) const override {
    ImagePlan plan{.resized = with_long_side(frame, settings_.long_side),
                   .grid = {1, 1},
                   .tiles = grid_places({1, 1}, geometry_.tile)};
    for (int row = 0; row < geometry_.tokens_per_tile(); ++row) plan.rows.push_back({0, row});
    return plan;
  }

  Idefics3Geometry geometry_;
  Idefics3Video settings_;
};

std::string clip_expansion(const VideoPlan& plan) {
  constexpr int kHour = 3600;
  const auto seconds = static_cast<int>(plan.source.seconds());
  std::string text =
      fmt::format("You are provided the following series of {} frames from a {}:{} [H:MM:SS] video.\n",
                  in_english(plan.tiles()), seconds / kHour, minutes_and_seconds(seconds % kHour));
  for (const int frame : plan.frames)
    text += fmt::format("\nFrame from {}:<image>", minutes_and_seconds(plan.seconds_at(frame)));
  return text + "\n\n";
}

}  // namespace

std::string in_english(int number) {
  constexpr std::array kSmall{"",        "one",     "two",       "three",    "four",
                              "five",    "six",     "seven",     "eight",    "nine",
                              "ten",     "eleven",  "twelve",    "thirteen", "fourteen",
                              "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"};
  constexpr std::array kTens{"twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"};
  if (number < 20) return kSmall.at(number);
  if (number < 100)
    return fmt::format("{}{}{}", kTens.at(number / 10 - 2), number % 10 > 0 ? "-" : "",
                       kSmall.at(number % 10));
  const int unit = number < 1000 ? 100 : 1000;
  const int rest = number % unit;
  const char* joint = rest == 0 ? "" : rest < 100 ? " and " : ", ";
  return fmt::format("{} {}{}{}", kSmall.at(number / unit), unit == 100 ? "hundred" : "thousand", joint,
                     in_english(rest));
}

std::optional<Idefics3Video> Idefics3Video::read(const ModelFolder& folder) {
  const Config config = folder.config("config.json");
  const Config settings = read_video_settings(folder);
  // A GGUF pair has one model type for the whole family.
  if (config.get<std::string>("model_type") != "smolvlm" && !settings.has("video_sampling"))
    return std::nullopt;

  require_same_colours(settings,
                       read_patching(read_image_settings(folder), {0, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}}));
  const int tile = Idefics3Geometry(config).tile;
  if (settings.section("max_image_size").size("longest_edge", tile) != tile)
    settings.reject("max_image_size.longest_edge", "must equal vision_config.image_size in config.json");
  const Config sampling = settings.section("video_sampling");
  // The reference takes `video_size` only if there is no `size`, which the published files have.
  const bool takes_video_size = !settings.has("size") && sampling.has("video_size");
  const int long_side =
      takes_video_size ? sampling.section("video_size").size("longest_edge") : read_long_side(settings);
  return Idefics3Video{.rule = {read_fps(sampling, read_fps(settings, 1)),
                                sampling.size("max_frames", settings.size("num_frames", 64))},
                       .long_side = std::min(long_side, kLongestSide),
                       .filter = read_filter(settings, Filter::lanczos)};
}

std::unique_ptr<VideoTiler> load_video_tiler(const ModelFolder& folder) {
  const std::optional<Idefics3Video> settings = Idefics3Video::read(folder);
  return settings ? std::make_unique<SquareFrameTiler>(folder.config("config.json"), *settings) : nullptr;
}

VideoMarkup video_markup() {
  return {"<video>", clip_expansion};
}

}  // namespace fovea::idefics3
