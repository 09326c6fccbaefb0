#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "engine/sampling/sampler.h"
#include "fovea/types/grammar.h"

namespace fovea {

namespace grammar {
class TokenTrie;
}

struct ConstraintOptions {
  /// Allowed only where the text is complete. Once one is chosen the answer must end.
  std::vector<TokenId> stop_tokens;
  /// For ignore_stop_tokens: a stop token is chosen only where nothing else fits.
  bool avoids_stopping = false;
  /// Detokenising drops a leading space from the first token, so the grammar does not see it.
  bool drops_leading_space = false;
};

/// Constrained decoding of one answer with a grammar.
class Constraint {
 public:
  /// `tokens` is Engine::token_trie(), and must outlive this.
  Constraint(Grammar grammar, const grammar::TokenTrie& tokens, ConstraintOptions options);
  Constraint(Constraint&&) noexcept;
  Constraint& operator=(Constraint&&) noexcept;
  ~Constraint();

  /// Moves past text that the model did not choose. Returns false, and stays put, if the grammar refuses it.
  bool feed(std::string_view bytes);

  /// What Sampler::choose would give if no token existed but those that fit, and moves past it.
  /// Fails if none fits.
  TokenId choose(const Sampler& sampler, std::span<const float> logits, std::span<const TokenId> history,
                 std::size_t dropped = 0);

  /// Whether the text so far is one of the grammar's.
  bool is_complete() const;
  /// Whether it is, and no longer text begins with it.
  bool is_exhausted() const;

 private:
  class Chooser;
  std::unique_ptr<Chooser> chooser_;
};

}  // namespace fovea
