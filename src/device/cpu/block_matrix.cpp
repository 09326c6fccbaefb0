#include "device/cpu/block_matrix.h"

#include <cstring>
#include <utility>

#include "device/cpu/block_widening.h"
#include "quant/block_decoding.h"
#include "quant/unaligned.h"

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

template <BlockLayout kLayout>
void put_run(const std::uint8_t* codes, std::byte* run, int column) {
  put_fields<kLayout.low_bits>(codes, 0, run, column);
  if constexpr (kLayout.high_bits > 0)
    put_fields<kLayout.high_bits>(codes, kLayout.low_bits, run + kLayout.low_bits * kLineBytes, column);
}

/// Of minimum `i`, among the four bytes of its lane.
constexpr int min_place(int i) {
  return i % 2 * 2 + i % 4 / 2;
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
        lane + layout.scale_bytes(), min_place(i));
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

/// Flattened, so that every offset in a record is a constant.
template <BlockLayout kLayout>
[[gnu::flatten]] void pack_quantized_row(const TensorView& rows, int row, std::byte* panel, int column) {
  const DataType type = rows.type;
  const TypeInfo info = info_of(type);
  const std::byte* const end = rows.row(row) + stored_bytes(type, rows.columns);
  BlockCodes block;
  for (const std::byte* in = rows.row(row); in != end; in += info.block_bytes) {
    widen_block(type, in, block);
    if constexpr (kLayout.is_k()) {
      put_k_header(kLayout, block, panel, column);
      for (int run = 0; run < kLayout.inputs() / kRunInputs; ++run) {
        put_run<kLayout>(&block.codes[run * kRunInputs],
                         panel + kLayout.header_bytes() + run * kLayout.run_bytes(), column);
      }
      panel += kLayout.record_bytes();
    } else {
      for (int run = 0; run < info.block_values / kRunInputs; ++run, panel += kLayout.record_bytes()) {
        put_small_header(kLayout, block, run, panel, column);
        put_run<kLayout>(&block.codes[run * kRunInputs], panel + kLayout.header_bytes(), column);
      }
    }
  }
}

/// By the type that kernel_type gives.
constexpr auto kRowPackers = []<std::size_t... kType>(std::index_sequence<kType...>) {
  return std::array{&pack_quantized_row<layout_of(kTypes[kType].type)>...};
}
(std::make_index_sequence<kTypes.size()>());

// The way back, for the types whose block is one record.

template <typename T>
T take(const std::byte* line, int column) {
  return read_unaligned<T>(line + column * sizeof(T));
}

void take_run(const BlockLayout& layout, const std::byte* run, int column, std::uint8_t* codes) {
  for (int step = 0; step < kRunSteps; ++step) {
    const auto field = [&](const std::byte* lines, int bits) {
      const auto word = take<std::uint32_t>(lines + step * bits / 8 * kLineBytes, column);
      return word >> (step * bits % 8) & ((1U << bits) - 1) * 0x01010101U;
    };
    std::uint32_t four = field(run, layout.low_bits);
    if (layout.high_bits > 0)
      four |= field(run + layout.low_bits * kLineBytes, layout.high_bits) << layout.low_bits;
    std::memcpy(codes + step * kStepInputs, &four, sizeof(four));
  }
}

void take_k_header(const BlockLayout& layout, const std::byte* record, int column, BlockCodes& block) {
  const int stride = layout.steps * kStepInputs / BlockCodes::kRun;
  for (int run = 0; run < 16; ++run) {
    const int i = run / stride;
    const std::byte* lane = record + i / 4 * kLineBytes + column * 4;
    block.run_scales[run] = take<std::int8_t>(lane, i % 4);
    if (layout.has_mins) block.run_mins[run] = take<std::int8_t>(lane + layout.scale_bytes(), min_place(i));
  }
  block.scale = take<std::uint16_t>(record + layout.factors_at(), column);
  if (layout.has_mins)
    block.min_scale = take<std::uint16_t>(record + layout.factors_at() + kLineBytes / 2, column);
}

void take_small_header(const BlockLayout& layout, const std::byte* record, int column, BlockCodes& block) {
  block.run_scales.fill(1);
  block.scale = take<std::uint16_t>(record, column);
  if (!layout.has_mins) return;
  block.run_mins.fill(-1);
  block.min_scale = take<std::uint16_t>(record + layout.scale_bytes(), column);
}

void read_packed_row(const BlockSegment& segment, int inputs, int output, float* out) {
  const BlockLayout layout = layout_of(segment.type);
  const int column = output % kPanelColumns;
  const std::byte* record = segment.panels.get() + output / kPanelColumns * segment.panel_bytes;
  BlockCodes block{.offset = layout.offset};
  for (int first = 0; first < inputs; first += layout.inputs(), record += layout.record_bytes()) {
    (layout.is_k() ? take_k_header : take_small_header)(layout, record, column, block);
    for (int run = 0; run < layout.inputs() / kRunInputs; ++run)
      take_run(layout, record + layout.header_bytes() + run * layout.run_bytes(), column,
               &block.codes[run * kRunInputs]);
    decode_block(segment.type, block, out + first);
  }
}

}  // namespace

RowReader block_row_reader(const Matrix& matrix, DataType stored) {
  const std::vector<BlockSegment>& segments = packed(matrix).segments;
  if (segments.size() != 1 || segments.front().type != stored || layout_of(stored).levels != nullptr)
    return {};
  return std::bind_front(read_packed_row, segments.front(), matrix.inputs);
}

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
    const auto pack = kRowPackers[static_cast<std::size_t>(type)];
    for_stored_rows(context, alike, [&](const TensorView& rows, int row, int output) {
      pack(rows, row, panels.get() + output / kPanelColumns * panel_bytes, output % kPanelColumns);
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
