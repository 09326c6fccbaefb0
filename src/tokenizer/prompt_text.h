#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace fovea {

/// Text that remembers which of its bytes came from a message.
/// Those bytes are literal: the tokenizer never reads a control token that touches one.
class PromptText {
 public:
  PromptText() = default;
  static PromptText markup(std::string_view text);
  static PromptText literal(std::string_view text);

  const std::string& str() const { return text_; }
  std::size_t size() const { return text_.size(); }
  bool has_literal(std::size_t first, std::size_t count) const;

  /// The first occurrence of `needle` at or after `from` that touches no literal byte, or npos.
  std::size_t find_markup(std::string_view needle, std::size_t from = 0) const;

  PromptText substr(std::size_t first, std::size_t count = std::string::npos) const;
  PromptText& operator+=(const PromptText& other);
  void append(std::string_view text, bool is_literal);

 private:
  std::string text_;
  std::vector<bool> literal_;
};

}  // namespace fovea
