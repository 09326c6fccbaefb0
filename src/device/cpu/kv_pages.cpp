#include "device/cpu/kv_pages.h"

#include <array>

#include "base/recycling.h"
#include "device/cpu/packed_matrix.h"

namespace fovea::cpu {
namespace {

std::size_t head_bytes(const HeadShape& heads, int bits) {
  return kPageRows * (sizeof(float) + bits / 8 * round_up(heads.size, kPanelColumns));
}

/// Rows of a batch that go to one panel of a page, so that no two runs write to one cache line.
struct Run {
  int row;
  int rows;
  int page;
  int slot;
};

ScratchVector<Run> split_into_runs(std::span<const CacheWrite> sequences) {
  ScratchVector<Run> runs;
  int row = 0;
  for (const CacheWrite& sequence : sequences) {
    const int end = sequence.first_slot + sequence.rows;
    for (int slot = sequence.first_slot; slot < end;) {
      const int rows = std::min(end - slot, kPanelColumns - slot % kPanelColumns);
      runs.push_back({row, rows, sequence.pages[slot / kPageRows], slot % kPageRows});
      row += rows;
      slot += rows;
    }
  }
  return runs;
}

void write_key(const Kernels& kernels, const float* key, int size, const HeadPage& page, int slot) {
  const bool is_bytes = page.format == Format::widened;
  std::array<float, kBlock> rotated;
  if (is_bytes) kernels.rotate(key, size, rotated.data());
  std::array<std::int16_t, kBlock> integers;
  page.scales[slot] = kernels.quantize(is_bytes ? rotated.data() : key, size,
                                       is_bytes ? kByteLimits : kOperandLimits, integers.data());
  std::byte* panel =
      page.panels + slot / kPanelColumns * panel_index(key_depth(size), 0) * right_size(page.format);
  write_panel_column(integers.data(), size, page.format, panel, slot % kPanelColumns);
}

template <typename Integer>
void write_panel_row(const std::int16_t* values, int size, std::byte* panels, int slot) {
  Integer* out = reinterpret_cast<Integer*>(panels) + panel_index(slot, 0);
  for (int first = 0; first < size; first += kPanelColumns, out += panel_index(kPageRows, 0)) {
    const int count = std::min(kPanelColumns, size - first);
    for (int i = 0; i < count; ++i) out[panel_index(0, i)] = static_cast<Integer>(values[first + i]);
  }
}

void write_value(const Kernels& kernels, const float* value, int size, const HeadPage& page, int slot) {
  const bool is_bytes = page.format == Format::widened;
  std::array<std::int16_t, kBlock> integers;
  page.scales[slot] = kernels.quantize(value, size, is_bytes ? kByteLimits : kValueLimits, integers.data());
  (is_bytes ? write_panel_row<std::int8_t> : write_panel_row<std::int16_t>)(integers.data(), size,
                                                                            page.panels, slot);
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
  return {reinterpret_cast<float*>(start), start + sizeof(float) * kPageRows,
          bits == 8 ? Format::widened : Format::shorts};
}

void KvLayer::write(const Context& context, const Tensor& k, const Tensor& v,
                    std::span<const CacheWrite> sequences) const {
  const ScratchVector<Run> runs = split_into_runs(sequences);
  const int values_per_run = divide_up(k.rows, static_cast<int>(runs.size())) * (k.columns + v.columns);
  context.for_rows(static_cast<int>(runs.size()), values_per_run, [&](int task) {
    const Run& run = runs[task];
    for (int i = 0; i < run.rows; ++i) {
      for (int head = 0; head < heads_.key_heads; ++head) {
        write_key(context.kernels, floats(k).row(run.row + i) + head * heads_.size, heads_.size,
                  keys(run.page, head), run.slot + i);
      }
    }
    for (int i = 0; i < run.rows; ++i) {
      for (int head = 0; head < heads_.value_heads; ++head) {
        write_value(context.kernels, floats(v).row(run.row + i) + head * heads_.size, heads_.size,
                    values(run.page, head), run.slot + i);
      }
    }
  });
}

}  // namespace fovea::cpu
