#include "cli/streams.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "base/file_descriptor.h"
#include "base/utf8.h"

namespace fovea::cli {

void prepare_streams() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // The next file opened would take a closed stream's number. /dev/null opened in the wrong mode holds the
  // number and still fails when used.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const Utf8Character character = character_at(text, at);
    const char32_t code = character.code;
    if (code < 0x20 && code != '\n' && code != '\t') {
      result += to_utf8(0x2400 + code);  // its picture
    } else if (code == 0x7F) {
      result += "\u2421";
    } else if (code >= 0x80 && code <= 0x9F) {  // these open sequences too
      result += "\uFFFD";
    } else {
      result += to_utf8(code);
    }
    at += character.size;
  }
  return result;
}

void write_output(std::string_view text) {
  static const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  const std::string bytes = is_terminal ? printable(text) : std::string(text);
  if (!write_all(STDOUT_FILENO, bytes)) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void write_diagnostic(std::string_view text) noexcept {
  write_all(STDERR_FILENO, text);
}

}  // namespace fovea::cli
