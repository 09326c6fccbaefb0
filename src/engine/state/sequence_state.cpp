#include "engine/state/sequence_state.h"

#include <algorithm>

#include "base/numbers.h"
#include "engine/state/token_layout.h"

namespace fovea {

int StatePrefix::last_restorable(int limit, const BlockPool& pool, std::span<const RowLayout> layout) const {
  // Each rule moves the point back, which may break another, so they repeat until all hold.
  for (int point = limit;;) {
    const int candidate = last_split_point(layout, point);
    point = candidate;
    for (int group = 0; group < pool.groups(); ++group) {
      int end = divide_up(candidate, kKvBlockSize);
      const int first = pool.first_needed_block(group, candidate);
      while (end > first && blocks[end - 1][group]) --end;
      if (end == first) continue;
      while (end > 0 && !blocks[end - 1][group]) --end;
      point = std::min(point, end * kKvBlockSize);
    }
    if (pool.recurrent_bytes() > 0) {
      const auto later = snapshots.upper_bound(point);
      point = later == snapshots.begin() ? 0 : std::prev(later)->first;
    }
    if (point == candidate) return point;
  }
}

void StatePrefix::truncate(int length) {
  tokens = length;
  blocks.resize(divide_up(length, kKvBlockSize));
  std::erase_if(snapshots, [&](const auto& snapshot) { return snapshot.first > length; });
}

void SequenceState::append(const RowLayout& token) {
  const int size = static_cast<int>(layout_.size());
  if (size % kKvBlockSize == 0) reserve(size + 1, size + 1);
  layout_.push_back(token);
}

void SequenceState::commit(int length) {
  snapshots_.erase(snapshots_.begin(), snapshots_.upper_bound(length_));
  length_ = length;
}

void SequenceState::drop_earlier_snapshots() {
  snapshots_.erase(snapshots_.begin(), snapshots_.lower_bound(length_));
}

void SequenceState::rollback() {
  layout_.resize(length_);
  snapshots_.erase(snapshots_.upper_bound(length_), snapshots_.end());
}

void SequenceState::truncate(int length) {
  length_ = length;
  rollback();
  blocks_.resize(divide_up(length, kKvBlockSize));
}

StatePrefix SequenceState::fork() const {
  StatePrefix prefix{.blocks = blocks_, .snapshots = snapshots_};
  prefix.truncate(length_);
  // Until a copy is made, its tokens are only in the original.
  for (const BlockCopy& copy : copies_) {
    if (!prefix.blocks.empty()) std::ranges::replace(prefix.blocks.back(), copy.to, copy.from);
  }
  return prefix;
}

void SequenceState::restore(StatePrefix prefix, std::span<const RowLayout> layout, Variant variant) {
  layout_.assign(layout.begin(), layout.begin() + prefix.tokens);
  length_ = prefix.tokens;
  blocks_ = std::move(prefix.blocks);
  snapshots_ = std::move(prefix.snapshots);
  drop_earlier_snapshots();
  variant_ = std::move(variant);
  is_last_block_borrowed_ = true;
  copies_.clear();
}

template <typename Visit>
void SequenceState::for_missing_blocks(int chunk_end, int sequence_length, const Visit& visit) const {
  const int last = static_cast<int>(layout_.size()) / kKvBlockSize;
  for (int group = 0; group < pool_->groups(); ++group) {
    const int needed = divide_up(pool_->has_window(group) ? chunk_end : sequence_length, kKvBlockSize);
    for (int block = last; block < needed; ++block) {
      const long references = block < std::ssize(blocks_) ? blocks_[block][group].use_count() : 0;
      if (references == 0 || (block == last && is_last_block_borrowed_ && references > 1))
        visit(block, group);
    }
  }
}

std::size_t SequenceState::bytes_to_reserve(int chunk_end, int sequence_length, int cache) const {
  std::size_t bytes = 0;
  for_missing_blocks(chunk_end, sequence_length,
                     [&](int, int group) { bytes += pool_->block_bytes(group, cache); });
  return bytes;
}

void SequenceState::reserve(int chunk_end, int sequence_length) {
  for_missing_blocks(chunk_end, sequence_length, [&](int block, int group) {
    if (block >= std::ssize(blocks_)) blocks_.resize(block + 1, LogicalBlock(pool_->groups()));
    KvBlock fresh = pool_->allocate(group);
    if (blocks_[block][group]) copies_.push_back({group, blocks_[block][group], fresh});
    blocks_[block][group] = std::move(fresh);
  });
  is_last_block_borrowed_ = false;
}

void SequenceState::slide_windows(int token) {
  for (int group = 0; group < pool_->groups(); ++group) {
    for (int block = 0; block < pool_->first_needed_block(group, token); ++block)
      blocks_[block][group].reset();
  }
}

std::vector<std::vector<int>> SequenceState::block_tables() const {
  std::vector<std::vector<int>> tables(pool_->groups());
  for (const LogicalBlock& block : blocks_) {
    for (int group = 0; group < pool_->groups(); ++group)
      tables[group].push_back(block[group] ? *block[group] : -1);
  }
  return tables;
}

RecurrentState SequenceState::recurrent_state() const {
  const auto snapshot = snapshots_.find(length_);
  return snapshot == snapshots_.end() ? RecurrentState() : snapshot->second;
}

}  // namespace fovea
