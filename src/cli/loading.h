#pragma once

#include <stop_token>
#include <string>

#include "cli/options.h"
#include "cli/reporter.h"
#include "fovea/model.h"

namespace fovea::cli {

/// Reads the header of a file, a URL or standard input, and notes any pages that will be left out.
Image open_image(const std::string& source, Reporter& reporter);
Image with_pages_noted(Image image, Reporter& reporter);
/// All of standard input or of a URL.
std::string read_streamed(const std::string& source);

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
