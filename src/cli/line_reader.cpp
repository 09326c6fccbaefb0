#include "cli/line_reader.h"

#include <editline/readline.h>
#include <unistd.h>

#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "base/strings.h"
#include "cli/streams.h"

namespace fovea::cli {
namespace {

std::optional<std::string> read_edited(const char* prompt) {
  char* typed = readline(prompt);
  if (typed == nullptr) {
    write_diagnostic("\n");
    return std::nullopt;
  }
  std::string line = typed;
  std::free(typed);
  if (!line.empty()) add_history(line.c_str());
  return line;
}

std::optional<std::string> read_piped() {
  std::string line;
  if (!std::getline(std::cin, line)) return std::nullopt;
  if (line.ends_with('\r')) line.pop_back();
  return std::string(without_byte_order_mark(line));
}

}  // namespace

LineReader::LineReader() : interactive_(isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0) {
  if (!interactive_) return;
  rl_outstream = stderr;
  // libedit drops what its locale cannot spell, and models read UTF-8 whatever the user's locale is.
  if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) std::setlocale(LC_CTYPE, "");
}

std::optional<std::string> LineReader::read() const {
  std::optional<std::string> text = interactive_ ? read_edited("> ") : read_piped();
  while (text && text->ends_with('\\')) {
    text->back() = '\n';
    const std::optional<std::string> more = interactive_ ? read_edited(". ") : read_piped();
    if (!more) break;
    *text += *more;
  }
  return text;
}

}  // namespace fovea::cli
