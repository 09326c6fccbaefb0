#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "fovea/types/rows.h"
#include "fovea/types/token.h"

namespace fovea {

/// The key-value cache of one sequence of rows. Model::new_sequence makes one; its pages are freed with it.
class Sequence {
 public:
  Sequence(Sequence&&) noexcept;
  Sequence& operator=(Sequence&&) noexcept;
  ~Sequence();

  int length() const;

  /// Forgets every row from `length` on. Fails if a row that stays has seen one that goes.
  void truncate(int length);

 private:
  friend class Model;
  struct State;
  explicit Sequence(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Consecutive rows of a sequence: token ids, or embeddings as wide as ModelInfo::embedding_width or
/// image_row_width.
struct Segment {
  std::variant<std::vector<TokenId>, Rows> rows;

  /// One entry for each row. If empty, the rows are causal and each lies one position after the one before.
  std::vector<RowLayout> layout;
};

/// One sequence's share of a forward pass.
struct BatchItem {
  Sequence* sequence = nullptr;
  std::vector<Segment> segments;

  /// The rows to give logits for, counted over this item's segments. Negative numbers count from the end.
  std::vector<int> logit_rows = {-1};
};

/// A prompt with its images encoded, ready for Model::forward.
struct EncodedPrompt {
  std::vector<Segment> segments;
  Variant variant;
};

}  // namespace fovea
