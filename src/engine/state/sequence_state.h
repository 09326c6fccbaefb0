#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "engine/state/block_pool.h"

namespace fovea {

/// Snapshots of a sequence's recurrent state, by the number of tokens that each has seen.
using Snapshots = std::map<int, RecurrentState>;

/// The state of a sequence's first tokens, as a fork or the prefix cache holds it. It shares the KV blocks.
struct StatePrefix {
  int tokens = 0;
  std::vector<LogicalBlock> blocks;
  Snapshots snapshots;

  /// The most tokens, up to `limit`, after which a sequence can resume. Not every point is restorable: it may
  /// lie inside a bidirectional image, need blocks that a sliding window has freed, or lack a snapshot.
  int last_restorable(int limit, const BlockPool& pool, std::span<const RowLayout> layout) const;

  /// Keeps the first `length` tokens, which must be a restorable point.
  void truncate(int length);
};

/// One sequence's state in all layers: its block table and its recurrent state.
///
/// A forward pass appends tokens, which stay pending until they are committed or rolled back. Forks see only
/// committed tokens, so a rejected draft is never shared. Blocks are copy-on-write: a sequence that did not
/// allocate a block copies it before appending, unless nobody else holds it.
class SequenceState {
 public:
  struct BlockCopy {
    int group;
    KvBlock from;
    KvBlock to;
  };

  SequenceState(std::shared_ptr<BlockPool> pool, Variant variant)
      : pool_(std::move(pool)), variant_(std::move(variant)) {}
  SequenceState(const SequenceState&) = delete;
  SequenceState& operator=(const SequenceState&) = delete;

  const BlockPool& pool() const { return *pool_; }
  const Variant& variant() const { return variant_; }
  bool has_blocks() const { return !blocks_.empty(); }

  /// The committed tokens.
  int length() const { return length_; }
  /// Of the committed and the pending tokens.
  std::span<const RowLayout> layout() const { return layout_; }

  /// Adds a pending token, with a block for it unless one is reserved.
  void append(const RowLayout& token);
  /// Makes the first `length` tokens permanent. A recurrent model needs a snapshot there.
  void commit(int length);
  /// A commit keeps the snapshots that were taken among its tokens, for a fork to pass on. This frees them.
  void drop_earlier_snapshots();
  /// Drops the pending tokens. Reserved blocks stay.
  void rollback();
  /// Goes back to a restorable point, and frees the blocks beyond it.
  void truncate(int length);

  StatePrefix fork() const;
  /// Starts again from `prefix`, whose tokens are the first of `layout`.
  void restore(StatePrefix prefix, std::span<const RowLayout> layout, Variant variant);
  void clear() { restore({}, {}, std::move(variant_)); }

  /// Allocates blocks for the tokens up to `chunk_end`. Groups without a sliding window get theirs for the
  /// whole sequence.
  void reserve(int chunk_end, int sequence_length);
  std::size_t bytes_to_reserve(int chunk_end, int sequence_length, int cache = kAllCaches) const;
  /// Frees the blocks that lie outside the sliding windows of all tokens from `token` on.
  void slide_windows(int token);

  // For the model runner.
  std::vector<std::vector<int>> block_tables() const;
  /// They must be made before the next token is written.
  const std::vector<BlockCopy>& pending_copies() const { return copies_; }
  void clear_pending_copies() { copies_.clear(); }
  /// After the committed tokens.
  RecurrentState recurrent_state() const;
  void add_snapshot(int tokens, RecurrentState state) { snapshots_[tokens] = std::move(state); }

 private:
  /// Calls visit(logical block, group) for each block that reserve() would allocate.
  template <typename Visit>
  void for_missing_blocks(int chunk_end, int sequence_length, const Visit& visit) const;

  std::shared_ptr<BlockPool> pool_;
  Variant variant_;
  int length_ = 0;
  std::vector<RowLayout> layout_;
  std::vector<LogicalBlock> blocks_;
  Snapshots snapshots_;  ///< after the committed tokens, and after pending ones
  bool is_last_block_borrowed_ = false;
  std::vector<BlockCopy> copies_;
};

}  // namespace fovea
