#pragma once

#include <span>
#include <vector>

#include "documents/reconcile/words.h"

namespace fovea::documents::reconcile {

/// Indices of words, from `first` up to `end`.
struct Run {
  int first = 0;
  int end = 0;

  int size() const { return end - first; }
};

/// What the two readings have at one place.
struct Link {
  Run model;
  Run second;
};

inline constexpr int kUnlinked = -1;

/// Which words of the model's blocks are which of the second reading. It refers to both.
struct Alignment {
  std::span<Block> blocks;
  std::vector<ModelWord> model;
  std::span<const SecondWord> second;
  std::vector<Link> links;
  std::vector<int> link_of_model;  ///< for each word, an index into `links` or kUnlinked
  std::vector<int> link_of_second;

  /// Whether the word lies in the block's box. Any word does, if the block has none.
  bool is_in_block(int second_word, int block) const;
  bool agrees(const Link& link) const {
    return joined_key(model, link.model) == joined_key(second, link.second);
  }

  static Key joined_key(const auto& words, Run run) {
    Key key;
    for (int i = run.first; i < run.end; ++i) key += words[i].key;
    return key;
  }
};

/// Links the longest equal runs first, in any order, since the two readings may take a page's parts in
/// different orders. Boxes settle what the words leave open. Links then grow over similar neighbours.
Alignment align(std::vector<Block>& blocks, std::span<const SecondWord> second);

/// Unlinked words of one block, between two links or at an end, and the second reading's at that place.
/// One of the runs may be empty.
struct Gap : Link {
  int block = 0;
  const Link* before = nullptr;
  const Link* after = nullptr;
};

std::vector<Gap> gaps_of(const Alignment& alignment);

}  // namespace fovea::documents::reconcile
