#include <fmt/core.h>

#include <utility>

#include "cli/commands.h"
#include "cli/files.h"
#include "cli/inspect_video.h"
#include "cli/interrupt.h"
#include "cli/loading.h"
#include "cli/streams.h"
#include "fovea/io.h"
#include "fovea/preprocessor.h"

namespace fovea::cli {
namespace {

// The format is one of a few plain words, so nothing here needs escaping.
std::string as_json(const ImageInfo& info, const std::optional<ImageCost>& cost) {
  std::string fields = fmt::format(R"("format":"{}","width":{},"height":{},"pages":{})", info.format,
                                   info.size.width, info.size.height, info.pages);
  if (cost) fields += fmt::format(R"(,"tiles":{},"image_tokens":{})", cost->tiles, cost->image_tokens);
  return '{' + fields + "}\n";
}

std::string as_text(const ImageInfo& info, const std::optional<ImageCost>& cost) {
  std::string text = fmt::format("format        {}\nsize          {}x{}\npages         {}\n", info.format,
                                 info.size.width, info.size.height, info.pages);
  if (cost) text += fmt::format("tiles         {}\nimage tokens  {}\n", cost->tiles, cost->image_tokens);
  return text;
}

Preprocessor load_preprocessor(const InspectCommand& inspect, Reporter& reporter) {
  ModelOptions options = inspect.model.options;
  options.image_limits = inspect.image_budget;
  Preprocessor preprocessor = interruptible([&](const std::stop_token& stop) {
    return Preprocessor::load(inspect.model.name, with_reported_download(options, reporter, stop));
  });
  reporter.erase_bar();
  return preprocessor;
}

std::string inspect_image(const Image& image, const InspectCommand& inspect, Reporter& reporter) {
  RgbImage pixels = image.decode();  // a cut-off file has a sound header
  if (!inspect.picture_file.empty()) write_file(inspect.picture_file, to_png(pixels));

  std::optional<ImageCost> cost;
  if (!inspect.model.name.empty()) {
    const Preprocessor preprocessor = load_preprocessor(inspect, reporter);
    cost = preprocessor.cost(image.info().size, inspect.image_budget);
    if (!cost->notice.empty()) reporter.note(image.name() + ": " + cost->notice + " (--image-max-tokens)");
    if (!inspect.tiles_file.empty()) {
      const Image decoded = Image::from_pixels(std::move(pixels), image.name());
      write_file(inspect.tiles_file, to_png(preprocessor.draw_tiles(decoded, inspect.image_budget)));
    }
  }
  return inspect.json ? as_json(image.info(), cost) : as_text(image.info(), cost);
}

}  // namespace

void execute(const InspectCommand& inspect) {
  Reporter reporter;
  std::optional<std::string> bytes = read_streamed(inspect.image);
  if (is_video(inspect.image, bytes)) {
    const auto load = [&] { return load_preprocessor(inspect, reporter); };
    write_output(inspect_video(open_video(inspect.image, std::move(bytes)), inspect, load, reporter));
  } else {
    write_output(inspect_image(open_image(inspect.image, std::move(bytes), reporter), inspect, reporter));
  }
  reporter.release();
}

}  // namespace fovea::cli
