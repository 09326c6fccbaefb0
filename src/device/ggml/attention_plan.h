#pragma once

// ggml's attention takes no block table, and a masked key or value may still enter its sums. So each sequence
// attends to its own blocks alone: the work follows the tokens that it holds, and nobody else's NaN is read.

#include <cstdint>
#include <span>
#include <vector>

#include "device/ops.h"

namespace fovea::ggml {

/// What a back end's attention can do.
struct AttentionAbilities {
  bool takes_slot_lists = false;     ///< it reads scattered slots where they lie
  bool skips_masked_blocks = false;  ///< it reads nothing of a block that no query sees
  int most_gathered_blocks = 0;      ///< in one copy, unless a single sequence has more
};

/// Sequences with equally many queries and similar lengths, which go through attention as one batch.
struct AttentionGroup {
  enum class Access : std::uint8_t { in_place, by_slot_list, gathered };

  Access access = Access::gathered;
  int queries = 0;           ///< of each member
  int width = 0;             ///< in blocks, for each member
  std::vector<int> members;  ///< indices of sequences
  std::vector<int> blocks;   ///< each member's ascend, and its last is repeated to fill the width

  int rows() const { return queries * static_cast<int>(members.size()); }
  int slots() const { return width * kKvBlockSize; }
  int first_block_in_place() const { return access == Access::in_place ? blocks.front() : 0; }

  /// The blocks to gather or the slots to list. There are none in place.
  std::vector<int> indices() const;
  int mask_rows() const;
  /// In F16, with a row for each query and a column for each of its sequence's slots.
  std::vector<std::uint16_t> mask(std::span<const CacheRead> sequences) const;
};

struct AttentionPlan {
  AttentionPlan(std::span<const CacheRead> sequences, const AttentionAbilities& abilities);

  /// All that the graph depends on. The order of the sequences is no part of it.
  std::vector<int> shape() const;

  std::vector<AttentionGroup> groups;
  // Both are empty if there is only one group.
  std::vector<int> query_rows;   ///< the batch's rows, group after group
  std::vector<int> result_rows;  ///< the way back
};

}  // namespace fovea::ggml
