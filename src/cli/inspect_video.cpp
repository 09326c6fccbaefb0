#include "cli/inspect_video.h"

#include <fmt/format.h>

#include <array>

#include "base/json.h"
#include "cli/files.h"
#include "cli/interrupt.h"
#include "fovea/io.h"
#include "server/remedies.h"

namespace fovea::cli {
namespace {

std::string video_as_json(const VideoInfo& info, const std::optional<VideoCost>& cost) {
  std::string fields = fmt::format(
      R"("format":"{}","codec":{},"width":{},"height":{},"frames":{},"fps":{},"seconds":{})", info.format,
      json_string(info.codec), info.size.width, info.size.height, info.frames, info.fps, info.seconds());
  if (cost) {
    fields += fmt::format(
        R"(,"sampled_frames":[{}],"frame_width":{},"frame_height":{},"tiles":{},"video_tokens":{})",
        fmt::join(cost->frames, ","), cost->size.width, cost->size.height, cost->tiles, cost->video_tokens);
  }
  return '{' + fields + "}\n";
}

std::string video_as_text(const VideoInfo& info, const std::optional<VideoCost>& cost) {
  std::string text = fmt::format(
      "format        {} ({})\nsize          {}x{}\nlength        {:.2f} s\nframes        {} at {:.4g} a "
      "second\n",
      info.format, info.codec, info.size.width, info.size.height, info.seconds(), info.frames, info.fps);
  if (cost) {
    text +=
        fmt::format("sampled       {} of {}x{}\ntiles         {}\nvideo tokens  {}\n", cost->frames.size(),
                    cost->size.width, cost->size.height, cost->tiles, cost->video_tokens);
  }
  return text;
}

}  // namespace

std::string inspect_video(const Video& video, const InspectCommand& inspect,
                          const std::function<Preprocessor()>& load_preprocessor, Reporter& reporter) {
  const RgbImage first = interruptible([&](const std::stop_token& stop) {
    RgbImage decoded;
    video.decode(
        std::array{0}, [&](RgbImage frame) { decoded = std::move(frame); }, stop);
    return decoded;
  });
  if (!inspect.picture_file.empty()) write_file(inspect.picture_file, to_png(first));

  std::optional<VideoCost> cost;
  if (!inspect.model.name.empty()) {
    const Preprocessor preprocessor = load_preprocessor();
    const VideoBudget& limits = inspect.model.options.video_limits;
    cost = preprocessor.video_cost(video.info(), limits);
    if (!cost->notice.empty()) reporter.note(server::with_its_flag(video.name() + ": " + cost->notice));
    if (!inspect.tiles_file.empty()) {
      const auto draw = [&](const std::stop_token& stop) {
        return preprocessor.draw_frames(video, limits, stop);
      };
      write_file(inspect.tiles_file, to_png(interruptible(draw)));
    }
  }
  return inspect.json ? video_as_json(video.info(), cost) : video_as_text(video.info(), cost);
}

}  // namespace fovea::cli
