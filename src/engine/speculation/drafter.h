#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/speculation/ngram_index.h"

namespace fovea {

/// What all answers to one prompt draft from.
struct DraftSources {
  NgramIndex prediction;
  NgramIndex prompt;
};

struct DraftToken {
  TokenId token = 0;
  bool is_predicted = false;  ///< the prediction gave it, alone or not
};

/// Speculative decoding by n-gram lookup in the predicted output, the prompt and the answer so far. Each
/// source's guess is checked against every sampled token, which costs nothing, and a guess becomes a draft
/// only if guesses like it have been right.
class Drafter {
 public:
  explicit Drafter(std::shared_ptr<const DraftSources> sources) : sources_(std::move(sources)) {}

  /// Takes the answer's next token.
  void add(TokenId token);

  /// Up to `most` tokens that may follow, for a batch of this many sequences.
  std::vector<DraftToken> draft(int most, int batch_size) const;

  /// Updates the acceptance statistics. Rejected drafts use up a budget that accepted ones refill.
  void record_acceptance(int drafted, int accepted);

 private:
  enum Source : std::uint8_t { prediction, answer, prompt, kSources };
  using Guesses = std::array<std::optional<NgramIndex::NgramMatch>, kSources>;

  /// The last tokens of the answer and its drafts, and where they matched in each source.
  struct DraftContext {
    DraftContext() { recent.fill(NgramIndex::kGap); }
    void follow(TokenId token, const Guesses& guesses);

    std::array<TokenId, NgramIndex::kLongestMatch> recent;
    std::array<int, kSources> cursors{};  ///< after each source's last right guess
  };

  /// Of recent guesses of one kind; older ones fade.
  struct Score {
    float right = 0;
    float all = 0;
  };

  /// The kinds that a guess is of, from the broadest to the narrowest.
  static std::array<std::uint64_t, 4> kinds_of(int source, const NgramIndex::NgramMatch& guess,
                                               const DraftContext& context);

  Guesses guesses_after(const DraftContext& context) const;
  float chance_of(int source, const NgramIndex::NgramMatch& guess, const DraftContext& context) const;

  std::shared_ptr<const DraftSources> sources_;
  NgramIndex answer_;
  DraftContext context_;
  std::unordered_map<std::uint64_t, Score> scores_;
  double waste_budget_ = 2;  ///< how many more drafts may be rejected
};

}  // namespace fovea
