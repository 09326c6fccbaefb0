#include "tokenizer/bpe/added_tokens.h"

#include <algorithm>
#include <utility>

#include "base/utf8.h"

namespace fovea::bpe {
namespace {

bool is_word_character_at(std::string_view text, std::size_t at) {
  static const Pattern kWordCharacter = Pattern::regex(R"([\w\u200C\u200D])");
  bool is_match = false;
  kWordCharacter.for_each_match(text.substr(at, character_at(text, at).size),
                                [&](Range) { is_match = true; });
  return is_match;
}

bool stands_alone(std::string_view text, Range range) {
  return (range.begin == 0 || !is_word_character_at(text, previous_character(text, range.begin))) &&
         (range.end == text.size() || !is_word_character_at(text, range.end));
}

}  // namespace

void AddedTokenMatcher::add(AddedToken token) {
  if (token.text.empty()) return;
  first_bytes_.set(static_cast<unsigned char>(token.text[0]));
  std::size_t node = 0;
  for (const unsigned char byte : token.text) {
    node = children_.try_emplace(256 * node + byte, children_.size() + 1).first->second;
  }
  token_of_node_.try_emplace(node, std::move(token));
}

const AddedToken* AddedTokenMatcher::longest_at(const PromptText& text, std::size_t begin) const {
  if (!first_bytes_[static_cast<unsigned char>(text.str()[begin])]) return nullptr;
  const AddedToken* longest = nullptr;
  bool touches_literal = false;
  std::size_t node = 0;
  for (std::size_t at = begin; at < text.size(); ++at) {
    const auto child = children_.find(256 * node + static_cast<unsigned char>(text.str()[at]));
    if (child == children_.end()) break;
    node = child->second;
    touches_literal = touches_literal || text.has_literal(at, 1);
    const auto found = token_of_node_.find(node);
    if (found != token_of_node_.end() && !(touches_literal && found->second.is_control)) {
      longest = &found->second;
    }
  }
  return longest;
}

std::vector<AddedTokenSpan> AddedTokenMatcher::split(const PromptText& text) const {
  const std::string_view bytes = text.str();
  std::vector<AddedTokenSpan> segments;
  std::size_t covered = 0;
  for (std::size_t at = 0; at < bytes.size();) {
    const AddedToken* token = longest_at(text, at);
    if (token == nullptr) {
      ++at;
      continue;
    }
    Range range{at, at + token->text.size()};
    // As in the tokenizers package, the search goes on inside swallowed white space.
    at = range.end;
    if (token->single_word && !stands_alone(bytes, range)) continue;
    if (token->strips_left) {
      range.begin = std::max(range.begin, covered);
      range.begin = covered + skip_backward(bytes.substr(covered), range.begin - covered, is_white_space);
    }
    if (token->strips_right) range.end = skip_forward(bytes, std::max(range.end, covered), is_white_space);
    if (covered < range.begin) segments.push_back({{covered, range.begin}, std::nullopt});
    if (range.begin < range.end) segments.push_back({range, token->id});
    covered = range.end;
  }
  if (covered < bytes.size()) segments.push_back({{covered, bytes.size()}, std::nullopt});
  return segments;
}

}  // namespace fovea::bpe
