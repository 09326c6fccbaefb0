#include "device/ggml/attention_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/numbers.h"
#include "quant/blocks.h"

namespace fovea::ggml {
namespace {

/// A sequence attends to at most this many times the blocks that it reads.
constexpr int kMostPadding = 2;

struct BlockReader {
  int sequence;
  int first_row;
  int queries;
  std::vector<int> blocks;  ///< ascending

  int width() const { return static_cast<int>(blocks.size()); }
};

std::vector<int> blocks_read(const CacheRead& sequence) {
  const int first = std::ranges::min(sequence.visible, {}, &Visible::first).first / kKvBlockSize;
  const int last = std::ranges::max(sequence.visible, {}, &Visible::last).last / kKvBlockSize;
  std::vector<int> blocks(sequence.blocks.begin() + first, sequence.blocks.begin() + last + 1);
  std::ranges::sort(blocks);
  // A window may have passed, and freed, the blocks between two rows.
  while (blocks.size() > 1 && blocks.front() < 0) blocks.erase(blocks.begin());
  return blocks;
}

/// Those with the most queries come first, and among them the longest.
std::vector<BlockReader> readers_of(std::span<const CacheRead> sequences) {
  std::vector<BlockReader> readers;
  for (int i = 0, row = 0; i < std::ssize(sequences); ++i) {
    const auto queries = static_cast<int>(sequences[i].visible.size());
    if (queries > 0) readers.push_back({i, row, queries, blocks_read(sequences[i])});
    row += queries;
  }
  std::ranges::sort(readers, std::greater(), [](const BlockReader& reader) {
    return std::tuple(reader.queries, reader.width(), reader.blocks.back());
  });
  return readers;
}

/// How many of the first readers can share a batch.
std::size_t group_size(std::span<const BlockReader> readers, const AttentionAbilities& abilities) {
  const BlockReader& longest = readers.front();
  const auto differs = [&](const BlockReader& reader) {
    return reader.queries != longest.queries || kMostPadding * reader.width() < longest.width();
  };
  const std::size_t similar = std::ranges::find_if(readers, differs) - readers.begin();
  if (abilities.takes_slot_lists) return similar;
  return std::clamp<std::size_t>(abilities.most_gathered_blocks / longest.width(), 1, similar);
}

AttentionGroup group_of(std::span<const BlockReader> readers, const AttentionAbilities& abilities) {
  using enum AttentionGroup::Access;
  AttentionGroup group{abilities.takes_slot_lists ? by_slot_list : gathered, readers.front().queries};
  for (const BlockReader& reader : readers) group.width = std::max(group.width, reader.width());
  for (const BlockReader& reader : readers) {
    group.members.push_back(reader.sequence);
    group.blocks.insert(group.blocks.end(), reader.blocks.begin(), reader.blocks.end());
    group.blocks.insert(group.blocks.end(), group.width - reader.width(), reader.blocks.back());
  }
  const int range = group.blocks.back() + 1 - group.blocks.front();
  if (readers.size() > 1 || range > group.width * (abilities.skips_masked_blocks ? kMostPadding : 1))
    return group;
  group.access = in_place;
  group.width = range;
  group.blocks.resize(range);
  std::iota(group.blocks.begin(), group.blocks.end(), int{group.blocks.front()});
  return group;
}

}  // namespace

std::vector<int> AttentionGroup::indices() const {
  if (access == Access::in_place) return {};
  if (access == Access::gathered) return blocks;
  std::vector<int> listed(blocks.size() * kKvBlockSize);
  for (int i = 0; i < std::ssize(listed); ++i)
    listed[i] = blocks[i / kKvBlockSize] * kKvBlockSize + i % kKvBlockSize;
  return listed;
}

int AttentionGroup::mask_rows() const {
  // For 1,024 queries or more, for a batch and for a slot list, CUDA reads a mask in whole tiles of rows.
  if (queries < 1024 && members.size() == 1 && access != Access::by_slot_list) return rows();
  return rows() - queries + round_up(queries, queries <= 8 ? 8 : 64);
}

std::vector<std::uint16_t> AttentionGroup::mask(std::span<const CacheRead> sequences) const {
  std::vector<std::uint16_t> values(static_cast<std::size_t>(mask_rows()) * slots(), to_f16(-INFINITY));
  auto row = values.begin();
  for (std::size_t i = 0; i < members.size(); ++i) {
    const std::span<const int> own = std::span(blocks).subspan(i * width, width);
    const auto& [table, visible] = sequences[members[i]];
    for (const auto [first, last] : visible) {
      for (int logical = first / kKvBlockSize; logical <= last / kKvBlockSize; ++logical) {
        const auto block = row + (std::ranges::lower_bound(own, table[logical]) - own.begin()) * kKvBlockSize;
        std::fill(block + std::max(0, first - logical * kKvBlockSize),
                  block + std::min(kKvBlockSize, last + 1 - logical * kKvBlockSize), 0);
      }
      row += slots();
    }
  }
  return values;
}

AttentionPlan::AttentionPlan(std::span<const CacheRead> sequences, const AttentionAbilities& abilities) {
  std::vector<BlockReader> readers = readers_of(sequences);
  for (std::span<BlockReader> left = readers; !left.empty();) {
    const std::span<BlockReader> similar = left.first(group_size(left, abilities));
    std::ranges::sort(similar, {}, &BlockReader::sequence);
    groups.push_back(group_of(similar, abilities));
    left = left.subspan(similar.size());
  }
  if (groups.size() == 1) return;
  for (const BlockReader& reader : readers) {
    for (int i = 0; i < reader.queries; ++i) query_rows.push_back(reader.first_row + i);
  }
  result_rows.resize(query_rows.size());
  for (int i = 0; i < std::ssize(query_rows); ++i) result_rows[query_rows[i]] = i;
}

std::vector<int> AttentionPlan::shape() const {
  std::vector<int> numbers;
  for (const AttentionGroup& group : groups) {
    numbers.insert(numbers.end(), {static_cast<int>(group.access), group.queries, group.rows(), group.width,
                                   group.first_block_in_place()});
  }
  return numbers;
}

}  // namespace fovea::ggml
