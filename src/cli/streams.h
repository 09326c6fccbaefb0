#pragma once

#include <string>
#include <string_view>

namespace fovea::cli {

/// Makes a write to a closed stream or pipe, or past the limit on a file's size, an ordinary error.
/// Call it before any file is opened.
void prepare_streams();

/// Replaces every control character but newline and tab, and bytes that are not UTF-8, with a visible one.
std::string printable(std::string_view text);

/// Writes to standard output at once: unchanged to a file or pipe, and made printable for a terminal.
/// Throws std::system_error, not fovea::Error, since no command can carry on without its output.
void write_output(std::string_view text);

/// Writes to standard error, unchanged. A failure there has nowhere to be reported.
void write_diagnostic(std::string_view text) noexcept;

}  // namespace fovea::cli
