#include "hub/name.h"

#include <algorithm>

#include "base/strings.h"

namespace fovea {
namespace {

constexpr std::size_t kMaxWordLength = 96;

bool is_word(std::string_view word) {
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '-' || c == '.';
  };
  return !word.empty() && word.size() <= kMaxWordLength && word.front() != '.' && word.front() != '-' &&
         std::ranges::all_of(word, allowed);
}

bool is_hexadecimal(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

std::optional<HubName> HubName::parse(std::string_view text) {
  const std::size_t at = text.find('@');
  const std::string_view repository = text.substr(0, at);
  const std::string_view revision = at == std::string_view::npos ? "main" : text.substr(at + 1);
  // "--" stands for the slash in the cache's folder names, so the Hub forbids it.
  if (std::ranges::count(repository, '/') != 1 || repository.find("--") != std::string_view::npos) return {};
  if (!std::ranges::all_of(split_at(std::string(repository).append("/").append(revision), "/"), is_word))
    return {};
  return HubName{std::string(repository), std::string(revision)};
}

bool is_sha1(std::string_view text) {
  return text.size() == 40 && is_hexadecimal(text);
}

bool is_sha256(std::string_view text) {
  return text.size() == 64 && is_hexadecimal(text);
}

}  // namespace fovea
