#include "cli/chat_input.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <editline/readline.h>
#include <unistd.h>
#include <clocale>
#include <cstdio>
#include <iostream>
#include "base/strings.h"
#include "cli/streams.h"

namespace fovea::cli {
namespace {

bool is_command(std::string_view word) {
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  return word.size() > 1 && word.front() == '/' && std::ranges::all_of(word.substr(1), is_letter);
}

// As a shell would, except that spaces do not split and a quote that never closes is an ordinary character.
std::string unquote(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_quote = text[i] == '\'' || text[i] == '"';
    const std::size_t close = is_quote ? text.find(text[i], i + 1) : std::string_view::npos;
    if (close != std::string_view::npos) {
      result += text.substr(i + 1, close - i - 1);
      i = close;
    } else {
      if (text[i] == '\\' && i + 1 < text.size()) ++i;
      result += text[i];
    }
  }
  return result;
}

std::string expand_home(const std::string& path) {
  const char* home = std::getenv("HOME");
  return home != nullptr && path.starts_with("~/") ? home + path.substr(1) : path;
}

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

ChatInput parse_chat_input(std::string_view line) {
  const std::string_view text = trimmed(line);
  if (text.empty()) return {};
  const std::string_view word = text.substr(0, text.find_first_of(kWhiteSpace));
  if (!is_command(word)) return {.text = std::string(line)};
  return {std::string(word), std::string(trimmed(text.substr(word.size())))};
}

std::string typed_path(const std::string& text) {
  if (is_http_url(text)) return text;
  std::string literal = expand_home(text);
  std::error_code ignored;
  if (std::filesystem::exists(literal, ignored)) return literal;
  return expand_home(unquote(text));
}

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
