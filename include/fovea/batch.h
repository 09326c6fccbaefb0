#pragma once

// The low-level API: build a batch of tokens and embeddings, and run it with Model::forward. In these names,
// a "row" is one token of a sequence, whether it is given as an id or as an embedding.

#include <memory>
#include <variant>
#include <vector>

#include "fovea/types/rows.h"
#include "fovea/types/token.h"

namespace fovea {

/// One sequence's KV cache. Model::new_sequence makes one, and its blocks are freed with it.
class Sequence {
 public:
  Sequence(Sequence&&) noexcept;
  Sequence& operator=(Sequence&&) noexcept;
  ~Sequence();

  int length() const;

  /// Drops every token from `length` on. Fails if a remaining token attends to a dropped one.
  void truncate(int length);

 private:
  friend class Model;
  struct State;
  explicit Sequence(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Consecutive tokens of a sequence: ids, or embeddings as wide as ModelInfo::embedding_width or
/// image_row_width.
struct Segment {
  std::variant<std::vector<TokenId>, Rows> rows;

  /// One entry for each token. If empty, attention is causal and positions are consecutive.
  std::vector<RowLayout> layout;
};

/// One sequence's slice of a batch.
struct BatchItem {
  Sequence* sequence = nullptr;
  std::vector<Segment> segments;

  /// The tokens to return logits for, indexed across this item's segments. Negative numbers count from the
  /// end.
  std::vector<int> logit_rows = {-1};
};

/// A prompt with its images encoded, ready for Model::forward.
struct EncodedPrompt {
  std::vector<Segment> segments;
  Variant variant;
};

}  // namespace fovea
