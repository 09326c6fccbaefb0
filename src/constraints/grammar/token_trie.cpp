#include "constraints/grammar/token_trie.h"

#include <algorithm>

namespace fovea::grammar {

TokenTrie::TokenTrie(std::span<const Spelling> spellings) {
  std::vector<TokenId> ordinary;
  for (TokenId id = 0; id < std::ssize(spellings); ++id) {
    const Spelling& spelling = spellings[id];
    text_ += spelling.bytes;
    starts_.push_back(text_.size());
    is_control_.push_back(spelling.is_control);
    if (!spelling.bytes.empty()) (spelling.is_control ? control_tokens_ : ordinary).push_back(id);
  }
  grow(std::move(ordinary));
}

void TokenTrie::grow(std::vector<TokenId> ordinary) {
  std::ranges::sort(ordinary, {}, [&](TokenId token) { return bytes(token); });
  struct TokenSpan {
    std::span<const TokenId> tokens;
    std::size_t shared_bytes;
  };
  std::vector<TokenSpan> groups{{ordinary, 0}};
  last_bytes_.push_back(0);
  parents_.push_back(0);
  const auto add_branch = [&] {
    branches_.push_back(
        {static_cast<std::uint32_t>(groups.size()), static_cast<std::uint32_t>(tokens_.size())});
  };
  for (std::uint32_t branch = 0; branch < groups.size(); ++branch) {
    add_branch();
    std::span<const TokenId> rest = groups[branch].tokens;
    const std::size_t depth = groups[branch].shared_bytes;
    for (; !rest.empty() && bytes(rest.front()).size() == depth; rest = rest.subspan(1))
      tokens_.push_back(rest.front());
    token_branches_.resize(tokens_.size(), branch);
    while (!rest.empty()) {
      const char byte = bytes(rest.front())[depth];
      const auto end = std::ranges::partition_point(rest, [&](TokenId t) { return bytes(t)[depth] == byte; });
      groups.push_back({{rest.begin(), end}, depth + 1});
      last_bytes_.push_back(byte);
      parents_.push_back(branch);
      rest = {end, rest.end()};
    }
  }
  add_branch();
}

State TokenTrie::after(Matcher& matcher, TokenId token, bool drops_leading_space) const {
  if (token < 0 || token >= std::ssize(is_control_)) return kDead;
  std::string_view spelling = bytes(token);
  if (spelling.empty()) return kDead;
  if (drops_leading_space && spelling.front() == ' ') spelling.remove_prefix(1);
  return is_control_[token] ? matcher.after_control_token(matcher.state(), spelling)
                            : matcher.after(matcher.state(), spelling);
}

std::optional<std::vector<TokenId>> TokenTrie::few_fitting(Matcher& matcher, bool drops_leading_space,
                                                           std::size_t patience) const {
  struct PendingNode {
    std::uint32_t branch;
    State state;
  };
  std::vector<TokenId> found;
  // Breadth first, which reads the trie in order and makes few states before it gives up.
  std::vector<PendingNode> visits{{0, matcher.state()}};
  for (std::size_t next = 0; next < visits.size(); ++next) {
    if (visits.size() > patience) return std::nullopt;
    const auto [branch, state] = visits[next];
    const TrieNode begin = branches_[branch];
    const TrieNode end = branches_[branch + 1];
    for (std::uint32_t i = begin.first_token; i < end.first_token; ++i) found.push_back(tokens_[i]);
    for (std::uint32_t child = begin.first_child; child < end.first_child; ++child) {
      const State reached = enter(matcher, state, child, drops_leading_space);
      if (reached != kDead) visits.push_back({child, reached});
    }
  }
  add_control_tokens(matcher, drops_leading_space, found);
  return found;
}

std::vector<TokenId> TokenTrie::all_fitting(Matcher& matcher, bool drops_leading_space) const {
  std::vector<State> states(parents_.size(), matcher.state());
  for (std::uint32_t branch = 1; branch < states.size(); ++branch)
    states[branch] = enter(matcher, states[parents_[branch]], branch, drops_leading_space);
  std::vector<TokenId> found;
  found.reserve(is_control_.size());
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    if (states[token_branches_[i]] != kDead) found.push_back(tokens_[i]);
  }
  add_control_tokens(matcher, drops_leading_space, found);
  return found;
}

void TokenTrie::add_control_tokens(Matcher& matcher, bool drops_leading_space,
                                   std::vector<TokenId>& found) const {
  for (const TokenId token : control_tokens_) {
    if (after(matcher, token, drops_leading_space) != kDead) found.push_back(token);
  }
}

}  // namespace fovea::grammar
