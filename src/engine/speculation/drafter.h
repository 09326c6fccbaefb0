#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/speculation/lookup_text.h"

namespace fovea {

/// What all answers to one prompt draft from.
struct DraftSources {
  LookupText prediction;
  LookupText prompt;
};

struct Draft {
  TokenId token = 0;
  bool is_predicted = false;  ///< the prediction gave it, alone or not
};

/// Guesses one answer's next tokens from the prediction, the prompt and the answer so far. Each of them is
/// scored on every token, which costs nothing, and a guess is worth a row only if such guesses have been
/// right.
class Drafter {
 public:
  explicit Drafter(std::shared_ptr<const DraftSources> sources) : sources_(std::move(sources)) {}

  /// Takes the answer's next token.
  void add(TokenId token);

  /// Up to `most` tokens that may follow, for a pass that `streams` answers share.
  std::vector<Draft> draft(int most, int streams) const;

  /// Takes what became of a draft. Rows that were wasted must be earned back.
  void record_acceptance(int drafted, int accepted);

 private:
  enum Source : std::uint8_t { prediction, answer, prompt, kSources };
  using Guesses = std::array<std::optional<LookupText::Match>, kSources>;

  /// How far an answer, or a guess at it, has come.
  struct Trail {
    Trail() { recent.fill(LookupText::kGap); }
    void follow(TokenId token, const Guesses& guesses);

    std::array<TokenId, LookupText::kLongestMatch> recent;
    std::array<int, kSources> cursors{};  ///< after each source's last right guess
  };

  /// Of recent guesses of one kind; older ones fade.
  struct Score {
    float right = 0;
    float all = 0;
  };

  /// The kinds that a guess is of, from the broadest to the narrowest.
  static std::array<std::uint64_t, 4> kinds_of(int source, const LookupText::Match& guess,
                                               const Trail& trail);

  Guesses guesses_after(const Trail& trail) const;
  float chance_of(int source, const LookupText::Match& guess, const Trail& trail) const;

  std::shared_ptr<const DraftSources> sources_;
  LookupText answer_;
  Trail trail_;
  std::unordered_map<std::uint64_t, Score> scores_;
  double spare_rows_ = 2;  ///< how many may still be wasted
};

}  // namespace fovea
