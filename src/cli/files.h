#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fovea::cli {

/// How a message names `path`, which may be kStandardInput.
std::string input_name(const std::string& path);

/// All of a file or of standard input. The limit stops an endless stream.
std::string read_input(const std::string& path, std::size_t max_megabytes);

void write_file(const std::string& path, std::string_view bytes);

}  // namespace fovea::cli
