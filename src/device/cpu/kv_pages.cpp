#include "device/cpu/kv_pages.h"

#include <array>

#include "device/cpu/packed_matrix.h"

namespace fovea::cpu {
namespace {

std::size_t head_bytes(const HeadShape& heads) {
  return kPageRows * (sizeof(float) + sizeof(std::int16_t) * round_up(heads.size, kPanelColumns));
}

/// Rows of a batch that go to one page.
struct Run {
  int row;
  int rows;
  int page;
  int slot;
};

std::vector<Run> split_at_pages(std::span<const CacheWrite> sequences) {
  std::vector<Run> runs;
  int row = 0;
  for (const CacheWrite& sequence : sequences) {
    const int end = sequence.first_slot + sequence.rows;
    for (int slot = sequence.first_slot; slot < end;) {
      const int rows = std::min(end - slot, kPageRows - slot % kPageRows);
      runs.push_back({row, rows, sequence.pages[slot / kPageRows], slot % kPageRows});
      row += rows;
      slot += rows;
    }
  }
  return runs;
}

void write_key(const Kernels& kernels, const float* key, int size, const HeadPage& page, int slot) {
  std::array<std::int16_t, kBlock> integers;
  page.scales[slot] = kernels.quantize(key, size, kOperandLimits, integers.data());
  std::int16_t* panel = page.panels + slot / kPanelColumns * panel_index(key_depth(size), 0);
  write_panel_column(integers.data(), size, panel, slot % kPanelColumns);
}

void write_value(const Kernels& kernels, const float* value, int size, const HeadPage& page, int slot) {
  std::array<std::int16_t, kBlock> integers;
  page.scales[slot] = kernels.quantize(value, size, kValueLimits, integers.data());
  std::int16_t* out = page.panels + panel_index(slot, 0);
  for (int first = 0; first < size; first += kPanelColumns, out += panel_index(kPageRows, 0)) {
    const int count = std::min(kPanelColumns, size - first);
    for (int i = 0; i < count; ++i) out[panel_index(0, i)] = integers[first + i];
  }
}

}  // namespace

KvLayer::KvLayer(const HeadShape& heads, const std::vector<Memory>& pages, int layer)
    : heads_(heads), pages_(pages), offset_(bytes(heads) * layer) {}

std::size_t KvLayer::bytes(const HeadShape& heads) {
  return head_bytes(heads) * (heads.key_heads + heads.value_heads);
}

HeadPage KvLayer::at(int page, int index) const {
  auto* scales = reinterpret_cast<float*>(pages_[page].get() + offset_ + head_bytes(heads_) * index);
  return {scales, reinterpret_cast<std::int16_t*>(scales + kPageRows)};
}

void KvLayer::write(const Context& context, const Tensor& k, const Tensor& v,
                    std::span<const CacheWrite> sequences) const {
  const std::vector<Run> runs = split_at_pages(sequences);
  const int heads = heads_.key_heads + heads_.value_heads;
  const int tasks = static_cast<int>(runs.size()) * heads;
  const int values_per_task = divide_up(k.rows, static_cast<int>(runs.size())) * heads_.size;
  context.for_rows(tasks, values_per_task, [&](int task) {
    const Run& run = runs[task / heads];
    const int index = task % heads;
    const HeadPage page = at(run.page, index);
    const bool is_key = index < heads_.key_heads;
    const int column = (is_key ? index : index - heads_.key_heads) * heads_.size;
    for (int i = 0; i < run.rows; ++i) {
      const float* in = floats(is_key ? k : v).row(run.row + i) + column;
      (is_key ? write_key : write_value)(context.kernels, in, heads_.size, page, run.slot + i);
    }
  });
}

}  // namespace fovea::cpu
