#include "device/ggml/paged_cache.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "device/ggml/attention.h"
#include "device/ggml/row_ops.h"

namespace fovea::ggml {
namespace {

using Access = AttentionGroup::Access;

// The first number in the key of each of a pass's inputs.
constexpr int kSlotsKey = -20;
constexpr int kQueryRowsKey = -21;
constexpr int kResultRowsKey = -22;
constexpr int kBlocksKey = -23;
constexpr int kMaskKey = -24;

ggml_tensor* view_blocks(const OpInputs& op, ggml_tensor* store, std::int64_t first, std::int64_t count) {
  return ggml_view_2d(op.context, store, store->ne[0], count * kKvBlockSize, store->nb[1],
                      first * kKvBlockSize * store->nb[1]);
}

/// The same bytes as values of another type, with `rows` rows.
ggml_tensor* view_as(const OpInputs& op, ggml_tensor* x, ggml_type type, std::int64_t rows) {
  ggml_tensor* view = ggml_reshape_2d(op.context, x, ggml_nelements(x) / rows, rows);
  view->type = type;
  view->nb[0] = ggml_type_size(type);
  view->ne[0] = static_cast<std::int64_t>(view->nb[1] / view->nb[0]);
  return view;
}

/// ggml would widen F16 rows, so pairs of values are moved as if they were float32. As integers they cannot
/// be: Vulkan copies only half of a long row of those.
ggml_tensor* gather_blocks(const OpInputs& op, ggml_tensor* store, ggml_tensor* blocks) {
  ggml_tensor* by_block = view_as(op, store, GGML_TYPE_F32, store->ne[1] / kKvBlockSize);
  return view_as(op, ggml_get_rows(op.context, by_block, blocks), GGML_TYPE_F16,
                 blocks->ne[0] * kKvBlockSize);
}

struct GroupShape {
  int access;
  int members;
  int first_block;
  int head_size;
  int padded_size;
};

/// Operands: queries, keys, values, the mask, any sinks, and the group's indices, if it has any.
ggml_tensor* build_group(const OpInputs& op, GroupShape shape) {
  const auto access = static_cast<Access>(shape.access);
  const std::int64_t slots = op.in[3]->ne[0];
  const std::int64_t queries = op.in[0]->ne[1] / shape.members;
  const auto heads_of = [&](ggml_tensor* store) {
    if (access == Access::by_slot_list) return split_heads(op, store, shape.padded_size, store->ne[1]);
    ggml_tensor* rows = access == Access::gathered
                            ? gather_blocks(op, store, op.in[5])
                            : view_blocks(op, store, shape.first_block, slots / kKvBlockSize);
    return split_heads(op, rows, shape.padded_size, slots, shape.members);
  };
  const std::size_t mask_bytes = queries * op.in[3]->nb[1];
  return build_attention(
      op,
      {.q = split_heads(op, op.in[0], shape.padded_size, queries, shape.members),
       .k = heads_of(op.in[1]),
       .v = heads_of(op.in[2]),
       .mask = ggml_view_4d(op.context, op.in[3], slots, queries, 1, shape.members, op.in[3]->nb[1],
                            mask_bytes, mask_bytes, 0),
       .sinks = op.in[4],
       .slots = access == Access::by_slot_list ? ggml_reshape_2d(op.context, op.in[5], slots, shape.members)
                                               : nullptr},
      shape.head_size);
}

/// `key` names the input. If two with equal values shared a tensor, the graph would depend on those values.
Tensor index_input(GraphRecorder& recorder, std::vector<int> key, std::span<const int> values) {
  if (values.empty()) return {};
  key.insert(key.end(), values.begin(), values.end());
  return recorder.once(std::move(key), [&] {
    return recorder.upload(GGML_TYPE_I32, 1, static_cast<int>(values.size()), values.data());
  });
}

Tensor mask_input(GraphRecorder& recorder, std::vector<int> key, const AttentionGroup& group,
                  std::span<const CacheRead> sequences) {
  key.insert(key.end(), {group.queries, group.rows(), group.width, group.mask_rows()});
  key.insert(key.end(), group.blocks.begin(), group.blocks.end());
  for (const int member : group.members) {
    const auto& [table, visible] = sequences[member];
    key.push_back(static_cast<int>(table.size()));
    key.insert(key.end(), table.begin(), table.end());
    for (const auto [first, last] : visible) key.insert(key.end(), {first, last});
  }
  return recorder.once(std::move(key), [&] {
    return recorder.upload(GGML_TYPE_F16, group.mask_rows(), group.slots(), group.mask(sequences).data());
  });
}

}  // namespace

PagedCache::PagedCache(Backend& backend, int layers, const HeadShape& heads)
    : heads_(heads),
      padded_(padded_head_size(backend, heads, true)),
      abilities_{.takes_slot_lists = takes_slot_lists(backend, heads, padded_),
                 .skips_masked_blocks = backend.info().name.starts_with("Vulkan"),
                 .most_gathered_blocks = static_cast<int>(kLargestBlockCopy / layer_block_bytes())},
      layers_(layers) {}

std::size_t PagedCache::layer_block_bytes() const {
  return 2 * sizeof(std::uint16_t) * kKvBlockSize * heads_.key_heads * padded_;
}

std::size_t PagedCache::block_bytes() const {
  return layers_.size() * layer_block_bytes();
}

void PagedCache::reserve(Backend& backend, Heap& heap, int blocks) {
  filled_.clear();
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
  filled_.resize(blocks);
}

int PagedCache::checked(int block) const {
  if (block >= 0 && block < std::ssize(filled_)) return block;
  throw EngineFailure(
      fmt::format("the GPU's KV cache holds {} tokens, and is full", filled_.size() * kKvBlockSize),
      {remedy::raise(Setting::kv_tokens)});
}

void PagedCache::clear_tail(GraphRecorder& recorder, int block, int end, bool is_begun_here) {
  // A few slots behind a sequence's earlier tokens hold its own rejected drafts, and clearing them in every
  // layer would take longer than a step. A copied block counts as full, and is always cleared.
  constexpr int kMostDrafts = 8;
  if (!is_begun_here && filled_[block] < kKvBlockSize && filled_[block] - end <= kMostDrafts) {
    filled_[block] = std::max(filled_[block], end);
    return;
  }
  if (const int stale = filled_[block] - end; stale > 0) {
    for (const std::array<Tensor, 2>& layer : layers_) {
      for (const Tensor& store : layer) recorder.clear_now(store, block * kKvBlockSize + end, stale);
    }
  }
  filled_[block] = end;
}

Tensor PagedCache::plan_write(GraphRecorder& recorder, std::span<const CacheWrite> sequences) {
  std::vector<int> key{kSlotsKey};
  for (const auto& [table, first_slot, rows] : sequences) {
    for (int slot = first_slot; slot < first_slot + rows; ++slot) {
      const int block = checked(table[slot / kKvBlockSize]);
      const int end = slot % kKvBlockSize + 1;
      if (end == kKvBlockSize || slot + 1 == first_slot + rows)
        clear_tail(recorder, block, end, slot - first_slot + 1 >= end);
      key.push_back(block * kKvBlockSize + end - 1);
    }
  }
  return recorder.once(key, [&] {
    // Back ends fuse RoPE with the write only if the indices have 64 bits.
    const std::vector<std::int64_t> slots(key.begin() + 1, key.end());
    return recorder.upload(GGML_TYPE_I64, 1, static_cast<int>(slots.size()), slots.data());
  });
}

void PagedCache::write(GraphRecorder& recorder, int layer, const Tensor& k, const Tensor& v,
                       std::span<const CacheWrite> sequences) {
  const Tensor slots = plan_write(recorder, sequences);
  for (int i = 0; i < 2; ++i) {
    const Tensor rows = widen_heads(recorder, i == 0 ? k : v, heads_.size, heads_.key_heads, padded_);
    recorder.record({}, {layers_[layer][i], rows, slots}, [](const OpInputs& op) {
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
  filled_[to] = kKvBlockSize;
  recorder.compute();  // before the next write clears the copy's tail
}

PlannedRead PagedCache::plan_read(GraphRecorder& recorder, std::span<const CacheRead> sequences) const {
  PlannedRead read{AttentionPlan(sequences, abilities_)};
  read.query_rows = index_input(recorder, {kQueryRowsKey}, read.plan.query_rows);
  read.result_rows = index_input(recorder, {kResultRowsKey}, read.plan.result_rows);
  for (const AttentionGroup& group : read.plan.groups) {
    for (const int block : group.blocks) checked(block);
    const auto number = static_cast<int>(read.inputs.size());
    read.inputs.push_back({index_input(recorder, {kBlocksKey, number}, group.indices()),
                           mask_input(recorder, {kMaskKey, number}, group, sequences)});
  }
  return read;
}

Tensor PagedCache::attend(GraphRecorder& recorder, int layer, const Tensor& q, const Tensor& sinks,
                          std::span<const CacheRead> sequences) const {
  const PlannedRead read = plan_read(recorder, sequences);
  const auto reordered = [&](const Tensor& x, const Tensor& rows) {
    return rows ? take_rows(recorder, x, rows) : x;
  };
  const Tensor queries =
      widen_heads(recorder, reordered(q, read.query_rows), heads_.size, heads_.query_heads, padded_);
  std::vector<Tensor> parts;
  for (int first_row = 0; const AttentionGroup& group : read.plan.groups) {
    const PlannedRead::GroupInputs& inputs = read.inputs[parts.size()];
    const GroupShape shape{static_cast<int>(group.access), static_cast<int>(group.members.size()),
                           group.first_block_in_place(), heads_.size, padded_};
    parts.push_back(
        recorder.record({group.rows(), q.columns},
                        {slice_rows(recorder, queries, first_row, group.rows()), layers_[layer][0],
                         layers_[layer][1], inputs.mask, sinks, inputs.indices},
                        [shape](const OpInputs& op) { return build_group(op, shape); }));
    recorder.count_work(2.0 * group.rows() * group.slots() * q.columns);
    first_row += group.rows();
  }
  return reordered(join(recorder, parts, Axis::rows), read.result_rows);
}

}  // namespace fovea::ggml
