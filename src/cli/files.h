#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace fovea::cli {

/// How a message names `path`, which may be kStandardInput.
std::string input_name(const std::string& path);

/// All of a file or of standard input. The limit stops an endless stream.
std::string read_input(const std::string& path, std::size_t max_megabytes);

/// Nothing if `text` is not valid in one encoding, or does not fit the other.
std::optional<std::string> transcoded(std::string_view text, const char* from, const char* to);

/// A text file as an editor saved it: UTF-8 or, behind its byte-order mark, UTF-16. The result is UTF-8
/// without the mark, and its lines end in a plain newline.
std::string read_text(const std::string& path);

void write_file(const std::string& path, std::string_view bytes);

}  // namespace fovea::cli
