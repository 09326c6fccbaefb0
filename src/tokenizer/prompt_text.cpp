#include "tokenizer/prompt_text.h"

namespace fovea {

PromptText PromptText::markup(std::string_view text) {
  PromptText result;
  result.append(text, false);
  return result;
}

PromptText PromptText::literal(std::string_view text) {
  PromptText result;
  result.append(text, true);
  return result;
}

bool PromptText::has_literal(std::size_t first, std::size_t count) const {
  for (std::size_t at = first; at < size() && at - first < count; ++at) {
    if (literal_[at]) return true;
  }
  return false;
}

std::size_t PromptText::find_markup(std::string_view needle, std::size_t from) const {
  std::size_t at = text_.find(needle, from);
  while (at != std::string::npos && has_literal(at, needle.size())) at = text_.find(needle, at + 1);
  return at;
}

PromptText PromptText::substr(std::size_t first, std::size_t count) const {
  PromptText result;
  result.text_ = text_.substr(first, count);
  const auto begin = literal_.begin() + static_cast<std::ptrdiff_t>(first);
  result.literal_.assign(begin, begin + static_cast<std::ptrdiff_t>(result.size()));
  return result;
}

PromptText& PromptText::operator+=(const PromptText& other) {
  if (&other == this) return *this += PromptText(other);
  text_ += other.text_;
  literal_.insert(literal_.end(), other.literal_.begin(), other.literal_.end());
  return *this;
}

void PromptText::append(std::string_view text, bool is_literal) {
  text_ += text;
  literal_.resize(text_.size(), is_literal);
}

}  // namespace fovea
