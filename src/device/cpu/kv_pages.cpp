#include "device/cpu/kv_pages.h"

#include <vector>
#include "device/cpu/packed_matrix.h"

namespace fovea::cpu {
namespace {

std::size_t head_bytes(const HeadShape& heads, int bits) {
  return kKvBlockSize * (sizeof(float) + bits / 8 * round_up(heads.size, kPanelColumns));
}

/// Rows of a batch that go to one panel of a page, so that no two runs write to one cache line.
struct Run {
  int row;
  int rows;
  int page;
  int slot;
};

std::vector<Run> split_into_runs(std::span<const CacheWrite> sequences) {
  std::vector<Run> runs;
  int row = 0;
  for (const CacheWrite& sequence : sequences) {
    const int end = sequence.first_slot + sequence.rows;
    for (int slot = sequence.first_slot; slot < end;) {
      const int rows = std::min(end - slot, kPanelColumns - slot % kPanelColumns);
      runs.push_back({row, rows, sequence.pages[slot / kKvBlockSize], slot % kKvBlockSize});
      row += rows;
      slot += rows;
    }
  }
  return runs;
}

using RunIntegers = std::int16_t[kPanelColumns][kBlock];

void write_keys(const Kernels& kernels, FloatRows keys, const HeadPage& page, int slot) {
  const bool is_bytes = page.format == Format::widened;
  alignas(64) float rotated[kPanelColumns][kBlock];
  if (is_bytes) {
    for (int i = 0; i < keys.rows; ++i) kernels.rotate(keys.first + i * keys.stride, keys.count, rotated[i]);
    keys = {rotated[0], keys.count, keys.rows, kBlock};
  }
  alignas(64) RunIntegers integers;
  kernels.quantize(keys, is_bytes ? kByteLimits : kOperandLimits, integers[0], page.scales + slot);
  const int depth = pad_rows(integers[0], keys.rows, keys.count);
  std::byte* panel = page.panels + slot / kPanelColumns * panel_index(depth, 0) * right_size(page.format);
  for (int i = 0; i < keys.rows; ++i)
    write_panel_column(integers[i], depth, page.format, panel, slot % kPanelColumns + i);
}

/// Writes one slot, or the two that make a step, in whole panels.
template <typename Integer, int kSlots>
void write_slots(const std::int16_t* __restrict values, int size, std::byte* panels, int slot) {
  Integer* __restrict out = reinterpret_cast<Integer*>(panels) + panel_index(slot, 0);
  for (int first = 0; first < size; first += kPanelColumns, out += panel_index(kKvBlockSize, 0)) {
    for (int i = 0; i < kPanelColumns; ++i) {
      for (int k = 0; k < kSlots; ++k) out[2 * i + k] = static_cast<Integer>(values[k * kBlock + first + i]);
    }
  }
}

template <typename Integer>
void write_values(const Kernels& kernels, const FloatRows& values, const HeadPage& page, int slot) {
  alignas(64) RunIntegers integers;
  kernels.quantize(values, sizeof(Integer) == 1 ? kByteLimits : kValueLimits, integers[0],
                   page.scales + slot);
  pad_rows(integers[0], values.rows, values.count, kPanelColumns);
  for (int i = 0; i < values.rows; ++i) {
    if ((slot + i) % 2 == 0 && i + 1 < values.rows) {
      write_slots<Integer, 2>(integers[i], values.count, page.panels, slot + i);
      ++i;
    } else {
      write_slots<Integer, 1>(integers[i], values.count, page.panels, slot + i);
    }
  }
}

}  // namespace

KvLayer::KvLayer(const HeadShape& heads, CacheBits bits, const std::vector<Memory>& pages, int layer)
    : heads_(heads), bits_(bits), pages_(pages), offset_(bytes(heads, bits) * layer) {}

std::size_t KvLayer::bytes(const HeadShape& heads, CacheBits bits) {
  return head_bytes(heads, bits.keys) * heads.key_heads + head_bytes(heads, bits.values) * heads.value_heads;
}

HeadPage KvLayer::at(int page, int index) const {
  const int keys_before = std::min(index, heads_.key_heads);
  std::byte* start = pages_[page].get() + offset_ + head_bytes(heads_, bits_.keys) * keys_before +
                     head_bytes(heads_, bits_.values) * (index - keys_before);
  const int bits = index < heads_.key_heads ? bits_.keys : bits_.values;
  return {reinterpret_cast<float*>(start), start + sizeof(float) * kKvBlockSize,
          bits == 8 ? Format::widened : Format::shorts, head_bytes(heads_, bits)};
}

void KvLayer::write(const Context& context, const Tensor& k, const Tensor& v,
                    std::span<const CacheWrite> sequences) const {
  const std::vector<Run> runs = split_into_runs(sequences);
  const int values_per_run = divide_up(k.rows, static_cast<int>(runs.size())) * (k.columns + v.columns);
  context.for_rows(static_cast<int>(runs.size()), values_per_run, [&](int task) {
    const Run& run = runs[task];
    const auto head_of = [&](const Tensor& x, int head) {
      const FloatRows rows{floats(x).row(run.row) + head * heads_.size, heads_.size, run.rows,
                           floats(x).stride};
      // The rows lie too far apart for the processor to foresee the next head.
      for (int i = 0; i < rows.rows; ++i)
        prefetch_floats(rows.first + i * rows.stride + rows.count, rows.count);
      return rows;
    };
    for (int head = 0; head < heads_.key_heads; ++head)
      write_keys(context.kernels, head_of(k, head), keys(run.page, head), run.slot);
    for (int head = 0; head < heads_.value_heads; ++head) {
      (bits_.values == 8
           ? write_values<std::int8_t>
           : write_values<std::int16_t>)(context.kernels, head_of(v, head), values(run.page, head), run.slot);
    }
  });
}

}  // namespace fovea::cpu
