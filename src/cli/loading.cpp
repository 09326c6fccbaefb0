#include "cli/loading.h"

#include <fmt/core.h>

#include <algorithm>
#include <typeinfo>
#include <utility>

#include "base/stopwatch.h"
#include "base/strings.h"
#include "cli/files.h"
#include "cli/interrupt.h"
#include "cli/suggestions.h"
#include "cli/typed_paths.h"
#include "fovea/model_list.h"
#include "fovea/system.h"
#include "net/http.h"

namespace fovea::cli {
namespace {

constexpr std::size_t kLargestPipedImageMegabytes = 1000;
constexpr std::size_t kLargestFetchedImage = std::size_t{256} << 20;

/// For a load that failed, in case the model's or the device's name has a typo.
std::string suggestion_after(const Error& error, const ModelFlags& flags) {
  std::vector<std::string> names;
  if (std::ranges::count(error.remedies(), Setting::device, &Remedy::setting) > 0) {
    names.emplace_back("auto");
    for (const DeviceInfo& device : list_devices()) names.push_back(device.name);
    return did_you_mean(flags.options.device, names);
  }
  if (std::error_code absent; flags.is_default || std::filesystem::exists(flags.name, absent)) return "";
  try {
    for (const ListedModel& model : list_cached_models()) {
      // It was found, and failed for another reason.
      if (model.name == flags.name || model.name.starts_with(flags.name + ':')) return "";
      if (model.problem.empty()) names.push_back(model.name);
    }
  } catch (const Error&) {
    return "";  // there is no cache
  }
  return did_you_mean(flags.name, names);
}

Model load_or_suggest(const ModelFlags& flags, const ModelOptions& options) {
  try {
    return Model::load(flags.name, options);
  } catch (const Error& error) {
    const std::string advice = typeid(error) == typeid(Error) ? suggestion_after(error, flags) : "";
    if (advice.empty()) throw;
    throw Error(in_flags(error) + advice);
  }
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

std::optional<std::string> read_streamed(const std::string& source) {
  if (std::error_code absent; source == kStandardInput || std::filesystem::is_fifo(source, absent))
    return read_input(source, kLargestPipedImageMegabytes);
  if (!is_http_url(source)) return std::nullopt;
  return interruptible(
      [&](const std::stop_token& stop) { return http_get(source, kLargestFetchedImage, stop); });
}

Image open_image(const std::string& source, std::optional<std::string> bytes, Reporter& reporter) {
  Image image = bytes ? Image::from_bytes(std::move(*bytes), input_name(source)) : Image::from_file(source);
  if (const int pages = image.info().pages; pages > 1) {
    reporter.note(fmt::format("{} has {} pages or frames; only the first is read", image.name(), pages));
  }
  return image;
}

Video open_video(const std::string& source, std::optional<std::string> bytes) {
  return interruptible([&](const std::stop_token& stop) {
    return bytes ? Video::from_bytes(std::move(*bytes), input_name(source), stop)
                 : Video::from_file(source, stop);
  });
}

bool is_video(const std::string& source, const std::optional<std::string>& bytes) {
  return bytes ? Video::is_video(*bytes) : is_video_file(source);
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
  if (flags.is_default) {
    reporter.note(fmt::format("using the default model, {}, which is small ({} GB); -m picks a stronger one",
                              flags.name, flags.name == kDefaultVideoModel ? 1 : 0.5));
  }
  Model model = load_or_suggest(flags, options);
  const double seconds = since_download.seconds();

  const ModelInfo& info = model.info();
  reporter.note(fmt::format("{}: {} on {}, context {}, loaded in {:.1f} s", flags.name, info.family,
                            info.device, info.context, seconds));
  for (std::size_t i = 0; i < info.adapters.size(); ++i) {
    reporter.note(
        fmt::format("adapter {}: {}, at scale {}", i, info.adapters[i].name, info.adapter_scales[i]));
  }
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
