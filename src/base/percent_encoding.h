#pragma once

#include <fmt/format.h>

#include <charconv>
#include <locale>
#include <string>
#include <string_view>

namespace fovea {

/// A percent sign that starts no escape stays as it is.
inline std::string percent_decoded(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (std::size_t at = 0; (at = text.find('%')) != std::string_view::npos;) {
    result += text.substr(0, at);
    text.remove_prefix(at + 1);
    unsigned char byte = 0;
    const bool is_escape =
        text.size() >= 2 && std::from_chars(text.data(), text.data() + 2, byte, 16).ptr == text.data() + 2;
    result += is_escape ? static_cast<char>(byte) : '%';
    if (is_escape) text.remove_prefix(2);
  }
  result += text;
  return result;
}

/// Escapes all but ASCII's letters and digits and the bytes of `kept`.
inline std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string result;
  for (const char c : text) {
    const bool is_plain = std::isalnum(c, std::locale::classic()) || kept.find(c) != kept.npos;
    result += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return result;
}

}  // namespace fovea
