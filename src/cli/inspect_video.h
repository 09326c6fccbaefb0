#pragma once

#include <functional>
#include <string>

#include "cli/options.h"
#include "cli/reporter.h"
#include "fovea/preprocessor.h"

namespace fovea::cli {

/// Writes the files that `inspect` asks for, and returns what to print.
std::string inspect_video(const Video& video, const InspectCommand& inspect,
                          const std::function<Preprocessor()>& load_preprocessor, Reporter& reporter);

}  // namespace fovea::cli
