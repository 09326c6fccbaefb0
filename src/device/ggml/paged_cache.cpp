#include "device/ggml/paged_cache.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/numbers.h"
#include "device/ggml/attention.h"
#include "device/ggml/row_ops.h"
#include "quant/blocks.h"

namespace fovea::ggml {
namespace {

ggml_tensor* view_blocks(const OpInputs& op, ggml_tensor* store, std::int64_t first, std::int64_t count) {
  return ggml_view_2d(op.context, store, store->ne[0], count * kKvBlockSize, store->nb[1],
                      first * kKvBlockSize * store->nb[1]);
}

/// Operands: queries, keys, values, the mask, any sinks, and the slots to gather, if they must be.
ggml_tensor* build_cached_attention(const OpInputs& op, int head_size, int padded_size, int first_block) {
  const std::int64_t slots = op.in[3]->ne[0];
  ggml_tensor* mask = ggml_view_2d(op.context, op.in[3], slots, op.in[0]->ne[1], op.in[3]->nb[1], 0);
  const auto heads_of = [&](ggml_tensor* store) {
    ggml_tensor* rows =
        op.in[5] == nullptr
            ? view_blocks(op, store, first_block, slots / kKvBlockSize)
            : ggml_cast(op.context, ggml_get_rows(op.context, store, op.in[5]), GGML_TYPE_F16);
    return split_heads(op, rows, padded_size, slots);
  };
  ggml_tensor* q = split_heads(op, op.in[0], padded_size, op.in[0]->ne[1]);
  return build_attention(op, {q, heads_of(op.in[1]), heads_of(op.in[2])}, mask, op.in[4], head_size);
}

std::set<int> blocks_read(std::span<const CacheRead> sequences) {
  std::set<int> blocks;
  for (const auto& [table, visible] : sequences) {
    if (visible.empty()) continue;
    const int first = std::ranges::min(visible, {}, &Visible::first).first / kKvBlockSize;
    const int last = std::ranges::max(visible, {}, &Visible::last).last / kKvBlockSize;
    // A window may have passed, and freed, the blocks between two rows.
    for (const int block : table.subspan(first, last - first + 1)) {
      if (block >= 0) blocks.insert(block);
    }
  }
  return blocks;
}

/// A row for each query and a column for each slot of `blocks`, which ascend.
Tensor mask_of(GraphRecorder& recorder, std::span<const CacheRead> sequences, const std::vector<int>& blocks,
               int rows) {
  constexpr int kMaskKey = -2;
  std::vector<int> key{kMaskKey, static_cast<int>(blocks.size())};
  key.insert(key.end(), blocks.begin(), blocks.end());
  for (const auto& [table, visible] : sequences) {
    key.insert(key.end(), {static_cast<int>(table.size()), static_cast<int>(visible.size())});
    key.insert(key.end(), table.begin(), table.end());
    for (const auto [first, last] : visible) key.insert(key.end(), {first, last});
  }
  return recorder.once(std::move(key), [&] {
    const auto slots = static_cast<int>(blocks.size()) * kKvBlockSize;
    // From 1,024 rows on, CUDA reads a mask in whole tiles of up to 64.
    const int stored_rows = rows < 1024 ? rows : round_up(rows, 64);
    std::vector<std::uint16_t> mask(static_cast<std::size_t>(stored_rows) * slots, to_f16(-INFINITY));
    auto row = mask.begin();
    for (const auto& [table, visible] : sequences) {
      for (const auto [first, last] : visible) {
        for (int logical = first / kKvBlockSize; logical <= last / kKvBlockSize; ++logical) {
          const auto block =
              row + (std::ranges::lower_bound(blocks, table[logical]) - blocks.begin()) * kKvBlockSize;
          std::fill(block + std::max(0, first - logical * kKvBlockSize),
                    block + std::min(kKvBlockSize, last + 1 - logical * kKvBlockSize), 0);
        }
        row += slots;
      }
    }
    return recorder.upload(GGML_TYPE_F16, stored_rows, slots, mask.data());
  });
}

}  // namespace

PagedCache::PagedCache(Backend& backend, int layers, const HeadShape& heads)
    : heads_(heads), padded_(padded_head_size(backend, heads, true)), layers_(layers) {}

std::size_t PagedCache::block_bytes() const {
  return layers_.size() * 2 * kKvBlockSize * heads_.key_heads * padded_ * sizeof(std::uint16_t);
}

void PagedCache::reserve(Backend& backend, Heap& heap, int blocks) {
  blocks_ = 0;
  std::ranges::fill(layers_, std::array<Tensor, 2>{});
  heap.trim();
  if (blocks == 0) return;
  for (std::array<Tensor, 2>& layer : layers_) {
    for (Tensor& store : layer) {
      const Stored stored = heap.take(GGML_TYPE_F16, std::int64_t{blocks} * kKvBlockSize,
                                      std::int64_t{heads_.key_heads} * padded_);
      // A masked slot is still multiplied by 0, so it must not hold a NaN.
      clear(backend, *stored);
      store = GraphRecorder::wrap(stored);
    }
  }
  blocks_ = blocks;
}

int PagedCache::checked(int block) const {
  if (block >= 0 && block < blocks_) return block;
  throw EngineFailure(fmt::format("the GPU's KV cache holds {} tokens, and is full", blocks_ * kKvBlockSize),
                      {remedy::raise(Setting::kv_tokens)});
}

void PagedCache::write(GraphRecorder& recorder, int layer, const Tensor& k, const Tensor& v,
                       std::span<const CacheWrite> sequences) {
  std::vector<int> slots;
  for (const auto& [table, first_slot, rows] : sequences) {
    for (int slot = first_slot; slot < first_slot + rows; ++slot)
      slots.push_back(checked(table[slot / kKvBlockSize]) * kKvBlockSize + slot % kKvBlockSize);
    // A block's last user may have left a NaN in the slots that this one has not reached.
    const int filled = (first_slot + rows) % kKvBlockSize;
    if (filled == 0 || filled > rows) continue;
    for (const Tensor& store : layers_[layer])
      recorder.clear_now(store, slots.back() + 1, kKvBlockSize - filled);
  }
  const Tensor indices = recorder.indices(std::move(slots));
  for (int i = 0; i < 2; ++i) {
    const Tensor rows = widen_heads(recorder, i == 0 ? k : v, heads_.size, heads_.key_heads, padded_);
    recorder.record({}, {layers_[layer][i], rows, indices}, [](const OpInputs& op) {
      return ggml_set_rows(op.context, op.in[0], op.in[1], op.in[2]);
    });
  }
}

void PagedCache::copy_block(GraphRecorder& recorder, int from, int to) {
  for (const std::array<Tensor, 2>& layer : layers_) {
    for (const Tensor& store : layer) {
      recorder.record({}, {store}, [source = checked(from), target = checked(to)](const OpInputs& op) {
        return ggml_cpy(op.context, view_blocks(op, op.in[0], source, 1),
                        view_blocks(op, op.in[0], target, 1));
      });
    }
  }
}

Tensor PagedCache::attend(GraphRecorder& recorder, int layer, const Tensor& q, const Tensor& sinks,
                          std::span<const CacheRead> sequences) const {
  // ggml's attention takes no block table. It runs over the whole range of the blocks in use, unless they
  // lie so far apart that a copy of them is cheaper, and small.
  const std::set<int> used = blocks_read(sequences);
  std::vector<int> blocks(used.begin(), used.end());
  const int first = checked(blocks.empty() ? -1 : blocks.front());
  const int range = checked(blocks.back()) + 1 - first;
  Tensor gathered;
  // Keys and values come out as float32, one after the other, and are kept as F16.
  constexpr std::size_t kCopyBytesPerValue = 8;
  const std::size_t copy_bytes =
      kCopyBytesPerValue * blocks.size() * kKvBlockSize * heads_.key_heads * padded_;
  if (range <= 2 * std::ssize(blocks) || copy_bytes > kLargestBlockCopy) {
    blocks.resize(range);
    std::iota(blocks.begin(), blocks.end(), first);
  } else {
    std::vector<int> slots(blocks.size() * kKvBlockSize);
    for (int i = 0; i < std::ssize(slots); ++i)
      slots[i] = blocks[i / kKvBlockSize] * kKvBlockSize + i % kKvBlockSize;
    gathered = recorder.indices(std::move(slots));
  }
  const Tensor mask = mask_of(recorder, sequences, blocks, q.rows);
  recorder.count_work(2.0 * mask.rows * mask.columns * q.columns);
  const Tensor queries = widen_heads(recorder, q, heads_.size, heads_.query_heads, padded_);
  return recorder.record({q.rows, q.columns},
                         {queries, layers_[layer][0], layers_[layer][1], mask, sinks, gathered},
                         [size = heads_.size, padded = padded_, first](const OpInputs& op) {
                           return build_cached_attention(op, size, padded, first);
                         });
}

}  // namespace fovea::ggml
