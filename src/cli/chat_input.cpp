#include "cli/chat_input.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/strings.h"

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

}  // namespace

ChatInput parse_chat_input(std::string_view line) {
  const std::string_view text = trimmed(line);
  if (text.empty()) return {};
  const std::string_view word = text.substr(0, text.find_first_of(kWhiteSpace));
  if (!is_command(word)) return {.text = std::string(line)};
  return {std::string(word), std::string(trimmed(text.substr(word.size())))};
}

std::string typed_path(const std::string& text) {
  if (text.starts_with("http://") || text.starts_with("https://")) return text;
  std::string literal = expand_home(text);
  std::error_code ignored;
  if (std::filesystem::exists(literal, ignored)) return literal;
  return expand_home(unquote(text));
}

}  // namespace fovea::cli
