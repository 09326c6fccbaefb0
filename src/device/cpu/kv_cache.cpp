#include "device/cpu/kv_cache.h"

#include <vector>
#include "device/cpu/packed_matrix.h"

namespace fovea::cpu {
namespace {

/// Of a block's scales and starts.
std::size_t header_bytes(IntFormat format) {
  const int starts = format == IntFormat::int8 ? starts_of(Int8Sums::narrow) : 0;  // the most
  return kKvBlockSize * (sizeof(float) + starts * sizeof(std::int32_t));
}

std::size_t head_bytes(const HeadShape& heads, IntFormat format) {
  return header_bytes(format) + kKvBlockSize * right_size(format) * round_up(heads.size, kPanelColumns);
}

/// Rows of a batch that go to one panel of a block, so that no two runs write to one cache line.
struct SlotRun {
  int row;
  int rows;
  int block;
  int slot;
};

std::vector<SlotRun> split_into_runs(std::span<const CacheWrite> sequences) {
  std::vector<SlotRun> runs;
  int row = 0;
  for (const CacheWrite& sequence : sequences) {
    const int end = sequence.first_slot + sequence.rows;
    for (int slot = sequence.first_slot; slot < end;) {
      const int rows = std::min(end - slot, kPanelColumns - slot % kPanelColumns);
      runs.push_back({row, rows, sequence.blocks[slot / kKvBlockSize], slot % kKvBlockSize});
      row += rows;
      slot += rows;
    }
  }
  return runs;
}

using RunIntegers = std::int16_t[kPanelColumns * kLargestHead];

/// Rounds each row with one scale, pads it to a multiple of `multiple`, and returns the stride of `out`.
int quantize_heads(const Kernels& kernels, const FloatRows& in, QuantLimits limits, int multiple,
                   std::int16_t* out, float* scales) {
  if (in.count <= kQuantBlock) {
    kernels.quantize(in, limits, out, scales);
    pad_rows(out, in.rows, in.count, multiple);
    return kQuantBlock;
  }
  for (int i = 0; i < in.rows; ++i)
    kernels.quantize({in.first + i * in.stride, in.count}, limits, out + i * in.count, scales + i);
  return in.count;
}

void write_keys(const Kernels& kernels, FloatRows keys, const HeadBlock& block, int slot) {
  const bool is_int8 = block.format != IntFormat::int16;
  alignas(64) float transformed[kPanelColumns][kLargestHead];
  if (is_int8) {
    for (int i = 0; i < keys.rows; ++i) {
      for (int at = 0; at < keys.count; at += kQuantBlock)
        kernels.hadamard(keys.first + i * keys.stride + at, std::min(kQuantBlock, keys.count - at),
                         transformed[i] + at);
    }
    keys = {transformed[0], keys.count, keys.rows, kLargestHead};
  }
  alignas(64) RunIntegers integers;
  int stride = kQuantBlock;
  if (block.format == IntFormat::int8) {
    std::int32_t* starts = block.starts + slot / kPanelColumns * kPanelColumns * starts_of(kernels.int8_sums);
    for (int i = 0; i < keys.rows; ++i) {
      block.scales[slot + i] = kernels.quantize_int8_weights(
          transformed[i], keys.count, integers + i * stride, starts + slot % kPanelColumns + i);
    }
  } else {
    stride = quantize_heads(kernels, keys, is_int8 ? kInt8Limits : kOperandLimits, kDepthStep, integers,
                            block.scales + slot);
  }
  const int depth = key_depth(keys.count);
  std::byte* panel = block.panels + slot / kPanelColumns * panel_index(depth, 0) * right_size(block.format);
  for (int i = 0; i < keys.rows; ++i)
    write_panel_column(integers + i * stride, depth, block.format, panel, slot % kPanelColumns + i);
}

/// Writes one slot, or the two that make a step, in whole panels.
template <typename Integer, int kSlots>
void write_slots(const std::int16_t* __restrict values, int stride, int size, std::byte* panels, int slot) {
  Integer* __restrict out = reinterpret_cast<Integer*>(panels) + panel_index(slot, 0);
  for (int first = 0; first < size; first += kPanelColumns, out += panel_index(kKvBlockSize, 0)) {
    for (int i = 0; i < kPanelColumns; ++i) {
      for (int k = 0; k < kSlots; ++k) out[2 * i + k] = static_cast<Integer>(values[k * stride + first + i]);
    }
  }
}

template <typename Integer>
void write_values(const Kernels& kernels, const FloatRows& values, const HeadBlock& block, int slot) {
  alignas(64) RunIntegers integers;
  const int stride = quantize_heads(kernels, values, sizeof(Integer) == 1 ? kInt8Limits : kValueLimits,
                                    kPanelColumns, integers, block.scales + slot);
  for (int i = 0; i < values.rows; ++i) {
    if ((slot + i) % 2 == 0 && i + 1 < values.rows) {
      write_slots<Integer, 2>(integers + i * stride, stride, values.count, block.panels, slot + i);
      ++i;
    } else {
      write_slots<Integer, 1>(integers + i * stride, stride, values.count, block.panels, slot + i);
    }
  }
}

}  // namespace

KvLayer::KvLayer(const HeadShape& heads, KvFormats formats, const std::vector<Memory>& blocks, int layer)
    : heads_(heads), formats_(formats), blocks_(blocks), offset_(bytes(heads, formats) * layer) {}

std::size_t KvLayer::bytes(const HeadShape& heads, KvFormats formats) {
  return head_bytes(heads, formats.keys) * heads.key_heads +
         head_bytes(heads, formats.values) * heads.value_heads;
}

HeadBlock KvLayer::at(int block, int index) const {
  const int keys_before = std::min(index, heads_.key_heads);
  std::byte* start = blocks_[block].get() + offset_ + head_bytes(heads_, formats_.keys) * keys_before +
                     head_bytes(heads_, formats_.values) * (index - keys_before);
  const IntFormat format = index < heads_.key_heads ? formats_.keys : formats_.values;
  return {reinterpret_cast<float*>(start), start + header_bytes(format), format, head_bytes(heads_, format),
          reinterpret_cast<std::int32_t*>(start + sizeof(float) * kKvBlockSize)};
}

void KvLayer::write(const CpuContext& context, const Tensor& k, const Tensor& v,
                    std::span<const CacheWrite> sequences) const {
  const std::vector<SlotRun> runs = split_into_runs(sequences);
  const int values_per_run = divide_up(k.rows, static_cast<int>(runs.size())) * (k.columns + v.columns);
  context.for_rows(static_cast<int>(runs.size()), values_per_run, [&](int task) {
    const SlotRun& run = runs[task];
    const auto head_of = [&](const Tensor& x, int head) {
      const FloatRows rows{floats(x).row(run.row) + head * heads_.size, heads_.size, run.rows,
                           floats(x).stride};
      // The rows lie too far apart for the processor to foresee the next head.
      for (int i = 0; i < rows.rows; ++i)
        prefetch_floats(rows.first + i * rows.stride + rows.count, rows.count);
      return rows;
    };
    for (int head = 0; head < heads_.key_heads; ++head)
      write_keys(context.kernels, head_of(k, head), keys(run.block, head), run.slot);
    for (int head = 0; head < heads_.value_heads; ++head) {
      (formats_.values == IntFormat::int16_int8
           ? write_values<std::int8_t>
           : write_values<std::int16_t>)(context.kernels, head_of(v, head), values(run.block, head),
                                         run.slot);
    }
  });
}

}  // namespace fovea::cpu
