#include "engine/sampling/constraint.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/error.h"
#include "constraints/grammar/token_trie.h"

namespace fovea {
namespace {

/// Where more token prefixes fit than this, it is quicker to try the likeliest tokens than to list all.
constexpr std::size_t kFewBeginnings = 4096;

/// Sorts tokens in linear time, and drops repeats and those from `end` on.
void sort_below(std::vector<TokenId>& tokens, TokenId end) {
  constexpr int kBits = 64;
  std::vector<std::uint64_t> words(end / kBits + 1);
  for (const TokenId token : tokens) {
    if (token >= 0 && token < end) words[token / kBits] |= std::uint64_t{1} << (token % kBits);
  }
  tokens.clear();
  for (int i = 0; i < std::ssize(words); ++i) {
    for (std::uint64_t word = words[i]; word != 0; word &= word - 1)
      tokens.push_back(i * kBits + std::countr_zero(word));
  }
}

}  // namespace

class Constraint::Chooser {
 public:
  struct SamplingInputs {
    const Sampler& sampler;
    std::span<const float> logits;
    std::span<const TokenId> history;
    std::size_t dropped;
  };

  Chooser(Grammar grammar, const grammar::TokenTrie& trie, ConstraintOptions options)
      : matcher_(std::move(grammar)), trie_(trie), options_(std::move(options)) {}

  bool feed(std::string_view bytes) {
    grammar::Matcher trial = matcher_;
    if (!trial.read(bytes)) return false;
    matcher_ = std::move(trial);
    options_.drops_leading_space &= bytes.empty();
    return true;
  }

  TokenId choose(const SamplingInputs& inputs) {
    const bool may_stop = is_complete();
    std::optional<TokenId> token = choose_fitting(inputs, may_stop && !options_.avoids_stopping);
    if (!token && may_stop) token = choose_fitting(inputs, true);
    if (!token && may_stop) fail("the answer is complete by its grammar, but the model has no stop token");
    if (!token) fail("the model has no token for anything that the grammar allows next");
    if (!is_stop(*token)) {
      matcher_.move_to(after(*token));
      options_.drops_leading_space = false;
    }
    return *token;
  }

  bool is_complete() { return matcher_.is_complete(); }

  /// Any text can be completed, so one that cannot grow is complete.
  bool is_exhausted() {
    for (int byte = 0; byte < 256; ++byte) {
      if (matcher_.after(matcher_.state(), static_cast<unsigned char>(byte)) != grammar::kDead) return false;
    }
    return true;
  }

 private:
  bool is_stop(TokenId token) const { return std::ranges::count(options_.stop_tokens, token) > 0; }
  grammar::State after(TokenId token) { return trie_.after(matcher_, token, options_.drops_leading_space); }

  std::optional<TokenId> choose_fitting(const SamplingInputs& inputs, bool may_stop) {
    const auto& [sampler, logits, history, dropped] = inputs;
    auto fitting = trie_.few_fitting(matcher_, options_.drops_leading_space, kFewBeginnings);
    if (!fitting) {
      const auto fits = [&](TokenId token) {
        return is_stop(token) ? may_stop : after(token) != grammar::kDead;
      };
      if (const std::optional<TokenId> token = sampler.choose_if(fits, logits, history, dropped))
        return token;
      fitting = trie_.all_fitting(matcher_, options_.drops_leading_space);
    }
    for (const TokenId stop : options_.stop_tokens) {
      if (may_stop) {
        fitting->push_back(stop);
      } else if (after(stop) != grammar::kDead) {
        std::erase(*fitting, stop);
      }
    }
    sort_below(*fitting, static_cast<TokenId>(logits.size()));
    if (fitting->empty()) return std::nullopt;
    return sampler.choose_among(*fitting, logits, history, dropped);
  }

  grammar::Matcher matcher_;
  const grammar::TokenTrie& trie_;
  ConstraintOptions options_;
};

Constraint::Constraint(Grammar grammar, const grammar::TokenTrie& tokens, ConstraintOptions options)
    : chooser_(std::make_unique<Chooser>(std::move(grammar), tokens, std::move(options))) {}

Constraint::Constraint(Constraint&&) noexcept = default;
Constraint& Constraint::operator=(Constraint&&) noexcept = default;
Constraint::~Constraint() = default;

bool Constraint::feed(std::string_view bytes) {
  return chooser_->feed(bytes);
}

TokenId Constraint::choose(const Sampler& sampler, std::span<const float> logits,
                           std::span<const TokenId> history, std::size_t dropped) {
  return chooser_->choose({sampler, logits, history, dropped});
}

bool Constraint::is_complete() const {
  return chooser_->is_complete();
}

bool Constraint::is_exhausted() const {
  return chooser_->is_exhausted();
}

}  // namespace fovea
