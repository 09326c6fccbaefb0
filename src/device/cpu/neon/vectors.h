#pragma once

// What every AArch64 table shares. NEON multiplies by one lane of a register, so a row's inputs are loaded
// four steps at a time and never broadcast.

#include <arm_neon.h>

#include "device/cpu/kernels/matmul.h"
#include "device/cpu/kernels/plain_quads.h"

namespace fovea::cpu {
namespace {

inline constexpr int kPanelVectors = kPanelColumns / 4;
using PanelLine = int32x4_t[kPanelVectors];

inline int8x16_t as_bytes(int32x4_t value) {
  return vreinterpretq_s8_s32(value);
}
inline int16x8_t as_shorts(int32x4_t value) {
  return vreinterpretq_s16_s32(value);
}

/// `Steps` loads one step of a panel, and multiplies it by a 32-bit lane of a row.
template <typename Steps, int kRows, typename Left, typename Right>
[[gnu::always_inline]] inline void add_by_lane(PanelLine (&sums)[kRows], const Left* a, const Right* b,
                                               int depth) {
  constexpr int kStep = sizeof(std::int32_t) / sizeof(Left);
  for (const Left* end = a + depth; a != end; a += 4 * kStep, b += 4 * kStep * kPanelColumns) {
    int32x4_t rows[kRows];
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) std::memcpy(&rows[r], a + r * kQuantBlock, sizeof(rows[r]));
    const auto add_step = [&]<int kLane>(std::integral_constant<int, kLane>) __attribute__((always_inline)) {
      PanelLine columns;
      Steps::load(b + kLane * kStep * kPanelColumns, columns);
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) Steps::template add<kLane>(sums[r], rows[r], columns);
    };
    add_step(std::integral_constant<int, 0>());
    add_step(std::integral_constant<int, 1>());
    add_step(std::integral_constant<int, 2>());
    add_step(std::integral_constant<int, 3>());
  }
}

/// The loads part the pairs: two vectors hold every column's first value, and two its second.
struct ShortSteps {
  static void load(const std::int16_t* from, PanelLine& columns) {
    const int16x8x2_t left = vld2q_s16(from);
    const int16x8x2_t right = vld2q_s16(from + kPanelColumns);
    set(columns, 0, left.val[0], right.val[0]);
    set(columns, 1, left.val[1], right.val[1]);
  }

  static void load(const std::int8_t* from, PanelLine& columns) {
    const int8x16x2_t line = vld2q_s8(from);
    set(columns, 0, vmovl_s8(vget_low_s8(line.val[0])), vmovl_high_s8(line.val[0]));
    set(columns, 1, vmovl_s8(vget_low_s8(line.val[1])), vmovl_high_s8(line.val[1]));
  }

  template <int kLane>
  [[gnu::always_inline]] static void add(PanelLine& sums, int32x4_t row, const PanelLine& columns) {
    add_value<2 * kLane>(sums, as_shorts(row), as_shorts(columns[0]), as_shorts(columns[1]));
    add_value<2 * kLane + 1>(sums, as_shorts(row), as_shorts(columns[2]), as_shorts(columns[3]));
  }

 private:
  static void set(PanelLine& columns, int value, int16x8_t left, int16x8_t right) {
    columns[2 * value] = vreinterpretq_s32_s16(left);
    columns[2 * value + 1] = vreinterpretq_s32_s16(right);
  }

  template <int kValue>
  [[gnu::always_inline]] static void add_value(PanelLine& sums, int16x8_t row, int16x8_t left,
                                               int16x8_t right) {
    sums[0] = vmlal_laneq_s16(sums[0], vget_low_s16(left), row, kValue);
    sums[1] = vmlal_high_laneq_s16(sums[1], left, row, kValue);
    sums[2] = vmlal_laneq_s16(sums[2], vget_low_s16(right), row, kValue);
    sums[3] = vmlal_high_laneq_s16(sums[3], right, row, kValue);
  }
};

template <typename Isa>
struct NeonVectors : PlainPairs<int32x4_t>, PlainQuads<Isa, int32x4_t, float32x4_t> {
  using Ints = int32x4_t;
  using Floats = float32x4_t;
  static constexpr int kRows = 4;
  static constexpr int kPanels = 1;
  static constexpr int kInt8Offset = 0;

  template <int kTileRows, typename Right>
  [[gnu::always_inline]] static void add_steps(PanelLine (&sums)[kTileRows], const std::int16_t* a,
                                               const Right* b, int depth) {
    add_by_lane<ShortSteps>(sums, a, b, depth);
  }

  /// So that multiply_in_registers times the matmul's own instructions.
  template <IntFormat kFormat>
  requires(kFormat == IntFormat::int16) static void add_row(PanelLine& sums, Ints row,
                                                            const PanelLine& columns) {
    ShortSteps::add<0>(sums, row, columns);
  }

  static Ints add_pairs(Ints sum, Ints a, Ints b) {
    const Ints low = vmull_s16(vget_low_s16(as_shorts(a)), vget_low_s16(as_shorts(b)));
    return vaddq_s32(sum, vpaddq_s32(low, vmull_high_s16(as_shorts(a), as_shorts(b))));
  }

  static Ints widen(const void* bytes) {
    return vreinterpretq_s32_s16(vmovl_s8(vld1_s8(static_cast<const std::int8_t*>(bytes))));
  }

  static Ints levels(Ints codes, const LevelTable& table) {
    return vreinterpretq_s32_u8(vqtbl1q_u8(vld1q_u8(table.data()), vreinterpretq_u8_s32(codes)));
  }

  static Floats halves(const std::byte* from) {
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(reinterpret_cast<const std::uint8_t*>(from))));
  }

  static Ints hide(Ints value) {
    asm volatile("" : "+w"(value));
    return value;
  }
};

}  // namespace
}  // namespace fovea::cpu
