#pragma once

// Winograd's inner product on int16: (a0 + b1)(a1 + b0) = a0 b0 + a1 b1 + a0 a1 + b0 b1.
// The last two terms depend on one side each, so they are summed beforehand and taken off where a sum starts.
// Two additions and one multiplication then do the work of two multiplications, which pays on processors with
// more pipes that add than pipes that multiply. The sums wrap exactly, so they equal the plain ones.
//
// Besides what matmul.h asks for, `Isa` provides:
//   kWinogradRows                    the rows of a tile
//   add_crossed(s, a0, a1, b0, b1)   add_pairs(s, a0 + b1, a1 + b0), with the additions in 16 bits
//   add_crossed_row(s, a, b0, b1)    or else the same for a whole row of the tile, from two pairs at `a`

#include <cstring>

#include "device/cpu/kernels.h"
#include "device/cpu/kernels/vector_of.h"

namespace fovea::cpu {

template <typename Isa>
class WinogradKernel {
 public:
  using Ints = typename Isa::Ints;
  static constexpr int kLanes = sizeof(Ints) / sizeof(std::int32_t);
  static constexpr int kVectors = kPanelColumns / kLanes;

  static void start_rows(const std::int16_t* a, int rows, int depth, std::int32_t* starts) {
    constexpr int kValues = sizeof(Ints) / sizeof(std::int16_t);
    for (int row = 0; row < rows; ++row, a += kQuantBlock) {
      Ints sum = {};
      const auto add = [&](Ints values) {
        using Longs = VectorOf<std::uint64_t, Ints>;
        sum += Isa::add_pairs(Ints{}, values, reinterpret_cast<Ints>(reinterpret_cast<Longs>(values) >> 32));
      };
      int k = 0;
      for (; k + kValues <= depth; k += kValues) add(load(a + k));
      if (k < depth) {
        constexpr std::int32_t kLane[]{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        add(load(a + k) & (2 * load(kLane) < depth - k));
      }
      starts[row] = negated_sum_of_even_lanes(sum);
    }
  }

  static void start_columns(const std::int16_t* b, std::ptrdiff_t panel_stride, int panels, int depth,
                            std::int32_t* starts) {
    for (int j = 0; j < panels * kVectors; ++j, starts += kLanes) {
      Ints even = {};
      Ints odd = {};
      for (int k = 0; k < depth; k += kDepthStep) {
        const auto step = [&](int index) { return load(vector_at(b, panel_stride, k + 2 * index, j)); };
        even = Isa::add_pairs(even, step(0), step(1));
        odd = Isa::add_pairs(odd, step(2), step(3));
      }
      const Wrapping start = -(wrapping(even) + wrapping(odd));
      std::memcpy(starts, &start, sizeof(start));
    }
  }

  /// A tile's sums. The last of several panels takes the plain form, which keeps all the pipes equally busy.
  template <int kRows, int kWidth>
  [[gnu::always_inline]] static void sum_tile(Ints (&sums)[kRows][kWidth], const MatmulArgs& p, int row,
                                              int panel) {
#pragma GCC unroll 8
    for (int j = 0; j < kWidth; ++j) {
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        const Wrapping start =
            wrapping(load(p.b_starts + panel * kPanelColumns + j * kLanes)) +
            wrapping(Isa::broadcast(reinterpret_cast<const std::int16_t*>(p.a_starts + row + r)));
        sums[r][j] = is_crossed(j, kWidth) ? reinterpret_cast<Ints>(start) : Ints{};
      }
    }
    const auto* a = static_cast<const std::int16_t*>(p.a) + std::ptrdiff_t{row} * kQuantBlock;
    const auto* b = static_cast<const std::int16_t*>(p.b) + panel * p.panel_stride;
    const std::int16_t* next_rows = a + kRows * kQuantBlock;
    const std::int16_t* end = a + p.depth;
    // With narrow vectors the decoder is nearly full, so the loop's own instructions count.
    constexpr int kStride = kVectors > 1 ? 2 * kDepthStep : kDepthStep;
    if (kStride > kDepthStep && p.depth % kStride != 0)
      add_steps<kDepthStep>(sums, a, b, p.panel_stride, next_rows);
    while (a != end) add_steps<kStride>(sums, a, b, p.panel_stride, next_rows);
  }

 private:
  using Wrapping = VectorOf<std::uint32_t, Ints>;

  static Wrapping wrapping(Ints value) {
    return reinterpret_cast<Wrapping>(value);
  }

  static Ints load(const void* from) {
    Ints vector;
    std::memcpy(&vector, from, sizeof(vector));
    return vector;
  }

  /// Vector `j` of the step at depth `k`. A tile's vectors are numbered across its panels.
  static const std::int16_t* vector_at(const std::int16_t* b, std::ptrdiff_t panel_stride, int k, int j) {
    return b + j / kVectors * panel_stride + panel_index(k, j % kVectors * kLanes);
  }

  static constexpr bool is_crossed(int j, int width) {
    return width == kVectors || j < width - kVectors;
  }

  template <int kDepth, int kRows, int kWidth>
  [[gnu::always_inline]] static void add_steps(Ints (&sums)[kRows][kWidth], const std::int16_t*& a,
                                               const std::int16_t*& b, std::ptrdiff_t panel_stride,
                                               const std::int16_t*& next_rows) {
#pragma GCC unroll 4
    for (int k = 0; k < kDepth; k += 4) {
      if (k % kDepthStep == 0) {
#pragma GCC unroll 2
        for (int at = 0; at < kRows * kDepthStep; at += kLineBytes / sizeof(*a))
          __builtin_prefetch(next_rows + kRows * k + at);
      }
      Ints first[kWidth];
      Ints second[kWidth];
#pragma GCC unroll 8
      for (int j = 0; j < kWidth; ++j) first[j] = Isa::hide(load(vector_at(b, panel_stride, k, j)));
#pragma GCC unroll 8
      for (int j = 0; j < kWidth; ++j) second[j] = Isa::hide(load(vector_at(b, panel_stride, k + 2, j)));
      // In the prefetch's place, so that Zen 3 spreads each step over its pipes alike. That gains 2%.
      if (kVectors > 1 && k % kDepthStep != 0) asm("nop");
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) add_row(sums[r], a + r * kQuantBlock + k, first, second);
    }
    a += kDepth;
    b += panel_index(kDepth, 0);
    next_rows += kRows * kDepth;
  }

  template <int kWidth>
  [[gnu::always_inline]] static void add_row(Ints (&sums)[kWidth], const std::int16_t* a,
                                             const Ints (&first)[kWidth], const Ints (&second)[kWidth]) {
    if constexpr (requires { Isa::add_crossed_row(sums, a, first, second); }) {
      Isa::add_crossed_row(sums, a, first, second);
    } else {
      const Ints a0 = Isa::broadcast(a);
      const Ints a1 = Isa::broadcast(a + 2);
#pragma GCC unroll 8
      for (int j = 0; j < kWidth; ++j) {
        sums[j] = is_crossed(j, kWidth)
                      ? Isa::add_crossed(sums[j], a0, a1, first[j], second[j])
                      : Isa::add_pairs(Isa::add_pairs(sums[j], a0, first[j]), a1, second[j]);
      }
    }
  }

  static std::int32_t negated_sum_of_even_lanes(Ints lanes) {
    Wrapping sum = wrapping(lanes);
    if constexpr (kLanes == 16)
      sum += __builtin_shufflevector(sum, sum, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7);
    const auto quarter =
        __builtin_shufflevector(sum, sum, 0, 1, 2, 3) + __builtin_shufflevector(sum, sum, 4, 5, 6, 7);
    return static_cast<std::int32_t>(-(quarter[0] + quarter[2]));
  }
};

}  // namespace fovea::cpu
