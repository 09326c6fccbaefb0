#include "device/cpu/block_matrix.h"

#include <cstring>

#include "device/cpu/block_widening.h"

namespace fovea::cpu {
namespace {

template <typename T>
void put(T value, std::byte* line, int column) {
  std::memcpy(line + column * sizeof(value), &value, sizeof(value));
}

/// Writes the field of `kBits` from bit `shift` of a run's codes.
template <int kBits>
void put_fields(const std::uint8_t* codes, int shift, std::byte* lines, int column) {
  std::uint32_t steps[kRunSteps];
  std::memcpy(steps, codes, sizeof(steps));
  std::uint32_t words[kBits] = {};
  for (int step = 0; step < kRunSteps; ++step) {
    words[step * kBits / 8] |= (steps[step] >> shift & ((1U << kBits) - 1) * 0x01010101U)
                               << (step * kBits % 8);
  }
  for (int line = 0; line < kBits; ++line) put(words[line], lines + line * kLineBytes, column);
}

void put_run(const BlockLayout& layout, const std::uint8_t* codes, std::byte* run, int column) {
  if (layout.low_bits == 2) put_fields<2>(codes, 0, run, column);
  if (layout.low_bits == 4) put_fields<4>(codes, 0, run, column);
  if (layout.low_bits == 8) put_fields<8>(codes, 0, run, column);
  std::byte* high = run + layout.low_bits * kLineBytes;
  if (layout.high_bits == 1) put_fields<1>(codes, layout.low_bits, high, column);
  if (layout.high_bits == 2) put_fields<2>(codes, layout.low_bits, high, column);
}

void put_k_header(const BlockLayout& layout, const BlockCodes& block, std::byte* record, int column) {
  // Q3_K's offset becomes its minimums.
  const bool has_offset = block.offset != 0;
  const int stride = layout.steps * kStepInputs / BlockCodes::kRun;
  for (int i = 0; i < 16 / stride; ++i) {
    std::byte* lane = record + i / 4 * kLineBytes + column * 4;
    const std::int8_t scale = block.run_scales[i * stride];
    put(scale, lane, i % 4);
    if (!layout.has_mins) continue;
    put(has_offset ? static_cast<std::int8_t>(block.offset * scale) : block.run_mins[i * stride],
        lane + layout.scale_bytes(), i % 2 * 2 + i % 4 / 2);
  }
  put(block.scale, record + layout.factors_at(), column);
  put(has_offset ? block.scale : block.min_scale, record + layout.factors_at() + kLineBytes / 2, column);
}

void put_small_header(const BlockLayout& layout, const BlockCodes& block, int run, std::byte* record,
                      int column) {
  if (layout.scales == BlockLayout::Scales::floats) {
    return put(from_f16(block.scale) * static_cast<float>(block.run_scales[2 * run]), record, column);
  }
  put(block.scale, record, column);
  if (layout.has_mins) put(block.min_scale, record + layout.scale_bytes(), column);
}

void pack_row(const TensorView& rows, int row, std::byte* panel, int column) {
  const BlockLayout layout = layout_of(kernel_type(rows.type));
  const TypeInfo& info = info_of(rows.type);
  const std::byte* in = rows.row(row);
  BlockCodes block;
  for (int first = 0; first < rows.columns; first += info.block_values, in += info.block_bytes) {
    widen_block(rows.type, in, block);
    for (int run = 0; run < info.block_values / kRunInputs; ++run) {
      if (!layout.is_k()) put_small_header(layout, block, run, panel, column);
      if (layout.is_k() && run == 0) put_k_header(layout, block, panel, column);
      if (!layout.is_k() || run == 0) panel += layout.header_bytes();
      put_run(layout, &block.codes[run * kRunInputs], panel, column);
      panel += layout.run_bytes();
    }
  }
}

}  // namespace

bool can_stay_quantized(std::span<const TensorView> parts) {
  int outputs = 0;
  for (DataType before = parts.front().type; const TensorView& part : parts) {
    const bool is_alike = kernel_type(part.type) == kernel_type(before);
    if (!is_quantized(part.type) || (!is_alike && outputs % kOutputGroup != 0)) return false;
    before = part.type;
    outputs += part.rows;
  }
  return true;
}

std::size_t pack_blocks(const CpuContext& context, Arena& arena, std::span<const TensorView> parts,
                        PackedMatrix& matrix) {
  std::size_t total = 0;
  for (int first_output = 0; !parts.empty();) {
    const DataType type = kernel_type(parts.front().type);
    const std::span<const TensorView> alike(
        parts.begin(),
        std::ranges::find_if(parts, [&](const TensorView& part) { return kernel_type(part.type) != type; }));
    int outputs = 0;
    for (const TensorView& part : alike) outputs += part.rows;

    const std::size_t panel_bytes = layout_of(type).panel_bytes(matrix.depth);
    const std::size_t bytes = divide_up(outputs, kPanelColumns) * panel_bytes;
    const Memory panels = arena.take(bytes);
    for_stored_rows(context, alike, [&](const TensorView& rows, int row, int output) {
      pack_row(rows, row, panels.get() + output / kPanelColumns * panel_bytes, output % kPanelColumns);
    });
    matrix.segments.push_back({type, first_output, panels, panel_bytes});
    (layout_of(type).is_k() ? matrix.form.has_block_scales : matrix.form.has_run_scales) = true;
    first_output += outputs;
    total += bytes;
    parts = parts.subspan(alike.size());
  }
  return total;
}

}  // namespace fovea::cpu
