#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "cli/options.h"
#include "cli/reporter.h"
#include "fovea/model.h"

namespace fovea::cli {

/// Both read the header of a file, or of the `bytes` that read_streamed gave. This one notes any pages that
/// will be left out.
Image open_image(const std::string& source, std::optional<std::string> bytes, Reporter& reporter);
Video open_video(const std::string& source, std::optional<std::string> bytes);
/// Whether it starts as a video does.
bool is_video(const std::string& source, const std::optional<std::string>& bytes);
/// All of standard input, a pipe or a URL. Nothing for a file.
std::optional<std::string> read_streamed(const std::string& source);

void report_download(DownloadOptions& download, Reporter& reporter, const std::stop_token& stop);
ModelOptions with_reported_download(ModelOptions options, Reporter& reporter, const std::stop_token& stop);

struct TimedModel {
  Model model;
  double seconds = 0;  ///< any download left out
};

/// Downloads the model if need be, and notes where it runs and with what context.
TimedModel load_model(const ModelFlags& flags, Reporter& reporter, const std::stop_token& stop);
/// The same, stopped by Ctrl-C.
TimedModel load_model(const ModelFlags& flags, Reporter& reporter);

}  // namespace fovea::cli
