#include "cli/loading.h"

#include <fmt/core.h>

#include <utility>

#include "base/stopwatch.h"
#include "cli/files.h"
#include "cli/interrupt.h"
#include "fovea/io.h"

namespace fovea::cli {
namespace {

constexpr std::size_t kLargestPipedImageMegabytes = 1000;

Image read_image(const std::string& source) {
  if (source == kStandardInput) {
    return Image::from_bytes(read_input(source, kLargestPipedImageMegabytes), input_name(source));
  }
  return interruptible([&](const std::stop_token& stop) { return load_image(source, stop); });
}

void note_idle_flags(const ModelFlags& flags, const ModelInfo& info, Reporter& reporter) {
  const ModelOptions& options = flags.options;
  const bool takes_one_gpu = options.split_mode == SplitMode::none;
  if (info.uses_gpu) {
    if (flags.asks_for_tensor_parallel)
      reporter.note("fovea splits a model by layers, not by rows or tensors");
    if (options.main_gpu != 0 && !takes_one_gpu)
      reporter.note("--main-gpu has no effect without --split-mode none");
    if (!options.tensor_split.empty() && takes_one_gpu)
      reporter.note("--tensor-split has no effect with --split-mode none");
    return;
  }
  for (const auto& [flag, is_given] :
       {std::pair("--gpu-layers", options.gpu_layers > 0),
        {options.cpu_moe_layers == kAllLayers ? "--cpu-moe" : "--n-cpu-moe", options.cpu_moe_layers > 0},
        {"--split-mode", takes_one_gpu || flags.asks_for_tensor_parallel},
        {"--tensor-split", !options.tensor_split.empty()},
        {"--main-gpu", options.main_gpu > 0}}) {
    if (is_given) {
      reporter.note(fmt::format(
          "{} has no effect, as no GPU is in use; --list-devices shows what this build can use", flag));
    }
  }
}

}  // namespace

Image open_image(const std::string& source, Reporter& reporter) {
  Image image = read_image(source);
  if (const int pages = image.info().pages; pages > 1) {
    reporter.note(fmt::format("{} has {} pages or frames; only the first is read", image.name(), pages));
  }
  return image;
}

void report_download(DownloadOptions& download, Reporter& reporter, const std::stop_token& stop) {
  download.on_progress = [&reporter](const DownloadProgress& progress) { reporter.show(progress); };
  download.on_notice = [&reporter](const std::string& line) {
    reporter.note(line);
    reporter.release();
  };
  download.stop = stop;
}

ModelOptions with_reported_download(ModelOptions options, Reporter& reporter, const std::stop_token& stop) {
  report_download(options.download, reporter, stop);
  return options;
}

TimedModel load_model(const ModelFlags& flags, Reporter& reporter, const std::stop_token& stop) {
  Stopwatch since_download;
  ModelOptions options = flags.options;
  report_download(options.download, reporter, stop);
  options.download.on_progress = [&](const DownloadProgress& progress) {
    reporter.show(progress);
    since_download = {};
  };
  Model model = Model::load(flags.name, options);
  const double seconds = since_download.seconds();

  const ModelInfo& info = model.info();
  reporter.note(fmt::format("{}: {} on {}, context {}, loaded in {:.1f} s", flags.name, info.family,
                            info.device, info.context, seconds));
  for (const std::string& warning : info.warnings) reporter.note("warning: " + warning);
  note_idle_flags(flags, info, reporter);
  if (info.context > info.trained_context) {
    reporter.note(fmt::format("the model was trained on {} tokens; longer text may turn to nonsense",
                              info.trained_context));
  }
  return {std::move(model), seconds};
}

TimedModel load_model(const ModelFlags& flags, Reporter& reporter) {
  return interruptible([&](const std::stop_token& stop) { return load_model(flags, reporter, stop); });
}

}  // namespace fovea::cli
