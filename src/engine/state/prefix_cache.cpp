#include "engine/state/prefix_cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <new>

#include "base/numbers.h"

namespace fovea {
namespace {

constexpr std::size_t kIdBytes = 33;

/// A letter for the variant's flags and 128 bits of the salt's digest, which covers its adapter scales. A
/// node's id is all digits.
std::string root_of(const TokenKeys& keys, const Variant& variant) {
  return "abcd"[(variant.adapter ? 1 : 0) + (variant.long_rope ? 2 : 0)] +
         keys.salt_digest().substr(0, kIdBytes - 1);
}

/// For the block that starts at token `first` of `total`.
std::string node_key(std::string parent, const TokenKeys& keys, int first, int total) {
  parent += keys.slice(first, std::min(kKvBlockSize, total - first));
  return parent;
}

int common_tokens(std::string_view a, std::string_view b) {
  const std::size_t bytes = std::ranges::mismatch(a, b).in1 - a.begin();
  return bytes < kIdBytes ? 0 : static_cast<int>((bytes - kIdBytes) / TokenKeys::kBytesPerToken);
}

}  // namespace

StatePrefix PrefixCache::find(const TokenKeys& keys, std::span<const RowLayout> layout,
                              const Variant& variant) {
  const int limit = static_cast<int>(layout.size()) - 1;
  StatePrefix prefix;
  std::vector<Nodes::iterator> path;
  for (std::string parent = root_of(keys, variant);
       prefix.tokens < limit && prefix.tokens % kKvBlockSize == 0;) {
    const auto [node, tokens] = best_match(node_key(parent, keys, prefix.tokens, limit));
    if (tokens == 0) break;
    path.push_back(node);
    prefix.tokens += tokens;
    prefix.blocks.push_back(node->second.block);
    for (const auto& [point, id] : node->second.snapshots) {
      if (const auto found = snapshots_.find(id); found != snapshots_.end())
        prefix.snapshots[point] = found->second.state;
    }
    parent = node->second.id;
  }
  mark_used(path);
  prefix.truncate(prefix.last_restorable(prefix.tokens, pool_, layout));
  if (!prefix.snapshots.empty())
    snapshots_.at(path[(prefix.tokens - 1) / kKvBlockSize]->second.snapshots.at(prefix.tokens)).last_use =
        ++clock_;
  return prefix;
}

void PrefixCache::insert(const TokenKeys& keys, const StatePrefix& prefix, const Variant& variant) {
  std::vector<Nodes::iterator> path;
  try {
    std::string parent = root_of(keys, variant);
    for (int first = 0; first < prefix.tokens; first += kKvBlockSize) {
      path.push_back(
          add(node_key(parent, keys, first, prefix.tokens), prefix.blocks[first / kKvBlockSize], first));
      parent = path.back()->second.id;
    }
    for (const auto& [tokens, state] : prefix.snapshots)
      add_snapshot(path[(tokens - 1) / kKvBlockSize]->second, tokens, state);
  } catch (const std::bad_alloc&) {
    // The blocks so far are a prefix too.
  }
  mark_used(path);
  evict_underfilled();
  while (snapshot_bytes() > max_snapshot_bytes_) evict_snapshot();
  while (bytes() > max_bytes_) evict_lru();
}

void PrefixCache::forget(const TokenKeys& keys, int tokens, const Variant& variant) {
  std::vector<Nodes::iterator> path;
  std::string parent = root_of(keys, variant);
  for (int first = 0; first < tokens; first += kKvBlockSize) {
    const std::string key = node_key(parent, keys, first, tokens);
    const auto after = nodes_.upper_bound(key);
    if (after == nodes_.begin() || !key.starts_with(std::prev(after)->first)) break;
    parent = path.emplace_back(std::prev(after))->second.id;
  }
  for (; !path.empty() && is_leaf(path.back()); path.pop_back()) erase(path.back());
}

void PrefixCache::add_snapshot(Node& node, int tokens, const RecurrentState& state) {
  std::uint64_t& id = node.snapshots[tokens];
  if (snapshots_.contains(id)) return;
  id = ++clock_;
  snapshots_[id] = {state, id, 1};
}

void PrefixCache::evict_snapshot() {
  snapshots_.erase(
      std::ranges::min_element(snapshots_, {}, [](const auto& entry) { return entry.second.last_use; }));
}

int PrefixCache::own_tokens(Nodes::iterator node) const {
  const std::string& key = node->first;
  const int before = node == nodes_.begin() ? 0 : common_tokens(key, std::prev(node)->first);
  const int after = std::next(node) == nodes_.end() ? 0 : common_tokens(key, std::next(node)->first);
  return static_cast<int>((key.size() - kIdBytes) / TokenKeys::kBytesPerToken) - std::max(before, after);
}

bool PrefixCache::is_underfilled_leaf(Nodes::iterator node) const {
  if (own_tokens(node) >= kKvBlockSize / 2) return false;
  if (std::ranges::any_of(node->second.block, [](const KvBlock& block) { return block.use_count() > 1; }))
    return false;
  return is_leaf(node);
}

bool PrefixCache::is_leaf(Nodes::iterator node) const {
  const auto child = nodes_.lower_bound(node->second.id);
  return child == nodes_.end() || !child->first.starts_with(node->second.id);
}

void PrefixCache::evict_underfilled() {
  constexpr std::size_t kAllowedBytes = 32 << 20;
  constexpr std::size_t kAllowedBlocks = 4;
  const std::size_t allowance = std::max(kAllowedBlocks, kAllowedBytes / pool_.logical_block_bytes());
  // From the oldest on, so a parent is looked at after its children.
  for (auto older = lru_.end();
       older != lru_.begin() && nodes_.size() > allowance + 2 * distinct_tokens_ / kKvBlockSize;) {
    const auto node = nodes_.find(**std::prev(older));
    if (is_underfilled_leaf(node)) {
      erase(node);
    } else {
      --older;
    }
  }
}

PrefixCache::Nodes::iterator PrefixCache::add(std::string key, const LogicalBlock& block, int first) {
  auto node = nodes_.lower_bound(key);
  if (node != nodes_.end() && node->first == key) {
    // Equal tokens have equal bits on a CPU, and nearly on a GPU, so it does not matter whose blocks fill the
    // gaps.
    bytes_ -= accounted_bytes(*node);
    for (int group = 0; group < pool_.groups(); ++group) {
      if (!node->second.block[group]) node->second.block[group] = block[group];
    }
    bytes_ += accounted_bytes(*node);
    return node;
  }
  if (node != nodes_.end() && node->first.starts_with(key)) return node;
  // A lookup may find either of two siblings, so both need the snapshots within their common tokens.
  std::map<int, std::uint64_t> snapshots;
  if (const auto [sibling, common] = best_match(key); common > 0)
    snapshots.insert(sibling->second.snapshots.begin(),
                     sibling->second.snapshots.upper_bound(first + common));
  std::list<const std::string*> position(1);
  node = nodes_.emplace_hint(
      node, std::move(key),
      Node{fmt::format("{:0{}}", next_id_++, kIdBytes), block, position.begin(), std::move(snapshots)});
  position.front() = &node->first;
  lru_.splice(lru_.end(), position);
  distinct_tokens_ += own_tokens(node);
  bytes_ += accounted_bytes(*node);
  for (const auto& [tokens, id] : node->second.snapshots) {
    if (const auto found = snapshots_.find(id); found != snapshots_.end()) ++found->second.holders;
  }
  // This block replaces a shorter version of itself.
  if (node != nodes_.begin() && node->first.starts_with(std::prev(node)->first)) erase(std::prev(node));
  return node;
}

bool PrefixCache::evict_lru() {
  if (nodes_.empty()) return false;
  if (snapshots_.size() > 1 && snapshot_bytes() > bytes_) {
    evict_snapshot();
  } else {
    erase(nodes_.find(*lru_.back()));
  }
  return true;
}

bool PrefixCache::evict_unused() {
  for (auto key = lru_.rbegin(); key != lru_.rend() && snapshot_bytes() <= bytes_; ++key) {
    const auto node = nodes_.find(**key);
    if (kv_bytes_of(node->second, 1) == 0 || !is_leaf(node)) continue;
    erase(node);
    return true;
  }
  return evict_lru();
}

std::size_t PrefixCache::kv_bytes() const {
  std::size_t bytes = 0;
  for (const auto& [key, node] : nodes_) bytes += kv_bytes_of(node, LONG_MAX);
  return bytes;
}

std::size_t PrefixCache::evictable_bytes(int cache) const {
  std::size_t bytes = 0;
  for (const auto& [key, node] : nodes_) bytes += kv_bytes_of(node, 1, cache);
  return bytes;
}

PrefixCache::BlockMatch PrefixCache::best_match(const std::string& key) {
  const auto after = nodes_.lower_bound(key);
  BlockMatch best{after, after == nodes_.end() ? 0 : common_tokens(key, after->first)};
  if (after == nodes_.begin()) return best;
  const BlockMatch before{std::prev(after), common_tokens(key, std::prev(after)->first)};
  return before.tokens > best.tokens ? before : best;
}

void PrefixCache::erase(Nodes::iterator node) {
  bytes_ -= accounted_bytes(*node);
  distinct_tokens_ -= own_tokens(node);
  for (const auto& [tokens, id] : node->second.snapshots) {
    if (const auto found = snapshots_.find(id); found != snapshots_.end() && --found->second.holders == 0)
      snapshots_.erase(found);
  }
  lru_.erase(node->second.lru_position);
  nodes_.erase(node);
}

void PrefixCache::mark_used(std::span<const Nodes::iterator> path) {
  for (auto node = path.rbegin(); node != path.rend(); ++node) {
    lru_.splice(lru_.begin(), lru_, (*node)->second.lru_position);
  }
}

std::size_t PrefixCache::kv_bytes_of(const Node& node, long most_references, int cache) const {
  std::size_t bytes = 0;
  for (int group = 0; group < pool_.groups(); ++group) {
    if (node.block[group] && node.block[group].use_count() <= most_references)
      bytes += pool_.block_bytes(group, cache);
  }
  return bytes;
}

std::size_t PrefixCache::accounted_bytes(const Nodes::value_type& node) const {
  return node.first.capacity() + kv_bytes_of(node.second, LONG_MAX);
}

}  // namespace fovea
