#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <span>
#include <string>

#include "engine/state/sequence_state.h"
#include "engine/state/token_keys.h"

namespace fovea {

/// Automatic prefix caching: the state of earlier prompts and answers, as a tree with a node for each logical
/// block. Each cache salt and variant has its own root. A hit may end inside a block. Eviction is LRU, leaves
/// first. Snapshots of recurrent state age on their own, since a long chat needs only its newest.
class PrefixCache {
 public:
  /// `max_snapshot_bytes` is a part of `max_bytes`.
  PrefixCache(const BlockPool& pool, std::size_t max_bytes, std::size_t max_snapshot_bytes = SIZE_MAX)
      : pool_(pool), max_bytes_(max_bytes), max_snapshot_bytes_(max_snapshot_bytes) {}

  /// The longest restorable prefix. It never has the last token of `layout`, whose logits are needed.
  StatePrefix find(const TokenKeys& keys, std::span<const RowLayout> layout, const Variant& variant);

  /// If an allocation fails, it keeps only the first blocks.
  void insert(const TokenKeys& keys, const StatePrefix& prefix, const Variant& variant);

  /// Removes the blocks that hold nothing but these tokens, and that no other cached tokens follow.
  void forget(const TokenKeys& keys, int tokens, const Variant& variant);

  /// Evicts a snapshot while they take over half of the cache, and otherwise a block. False if the cache is
  /// empty.
  bool evict_lru();
  /// The same for the pool's sake: a leaf whose blocks no sequence holds goes first, since only that frees
  /// any.
  bool evict_unused();

  std::size_t kv_bytes() const;
  /// Of the blocks that no sequence uses, and that eviction would free.
  std::size_t evictable_bytes(int cache = kAllCaches) const;

  /// With the keys and the snapshots, which count towards the limit too.
  std::size_t bytes() const { return bytes_ + snapshot_bytes(); }
  std::size_t snapshot_bytes() const { return snapshots_.size() * pool_.recurrent_bytes(); }

 private:
  struct CachedSnapshot {
    RecurrentState state;
    std::uint64_t last_use = 0;
    int holders = 0;  ///< sibling nodes may share one
  };
  struct Node {
    std::string id;
    LogicalBlock block;
    std::list<const std::string*>::iterator lru_position;
    std::map<int, std::uint64_t>
        snapshots;  ///< the ids of those taken within this block, some perhaps evicted
  };
  /// A key is the parent's id followed by the block's token keys, so the best match sorts next to a lookup's
  /// key.
  using Nodes = std::map<std::string, Node>;

  struct BlockMatch {
    Nodes::iterator node;
    int tokens = 0;
  };

  BlockMatch best_match(const std::string& key);
  /// `first` is the index of the block's first token.
  Nodes::iterator add(std::string key, const LogicalBlock& block, int first);
  void erase(Nodes::iterator node);
  void add_snapshot(Node& node, int tokens, const RecurrentState& state);
  void evict_snapshot();
  /// The tokens that no sibling has too.
  int own_tokens(Nodes::iterator node) const;
  bool is_leaf(Nodes::iterator node) const;
  /// Whether it is an unused leaf whose own tokens fill less than half of it.
  bool is_underfilled_leaf(Nodes::iterator node) const;
  /// A block takes all its memory for even one token, so many short prompts would waste most of the cache.
  /// Beyond a small allowance, this keeps only twice as many blocks as the distinct tokens would fill.
  void evict_underfilled();
  void mark_used(std::span<const Nodes::iterator> path);
  /// Of the node's physical blocks that have at most so many references.
  std::size_t kv_bytes_of(const Node& node, long most_references, int cache = kAllCaches) const;
  std::size_t accounted_bytes(const Nodes::value_type& node) const;

  const BlockPool& pool_;
  std::size_t max_bytes_;
  std::size_t max_snapshot_bytes_;
  std::size_t bytes_ = 0;  ///< of the keys and the blocks
  std::map<std::uint64_t, CachedSnapshot> snapshots_;
  std::uint64_t clock_ = 0;
  std::size_t distinct_tokens_ = 0;
  std::uint64_t next_id_ = 0;
  Nodes nodes_;
  std::list<const std::string*> lru_;  ///< most recent first; a parent always comes before its children
};

}  // namespace fovea
