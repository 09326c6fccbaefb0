#pragma once

// Winograd's inner product on int16: (a0 + b1)(a1 + b0) = a0 b0 + a1 b1 + a0 a1 + b0 b1.
// The last two terms depend on one side each, so they are summed beforehand and taken off where a sum starts.
// Two additions and one multiplication then do the work of two multiplications, which pays on processors with
// more pipes that add than pipes that multiply. The sums wrap exactly, so they equal the plain ones.
//
// Besides what matmul.h asks for, `Isa` provides:
//   kWinogradRows                    the rows of a tile
//   add_crossed(s, a0, a1, b0, b1)   add_pairs(s, a0 + b1, a1 + b0), with the additions in 16 bits

#include <cstring>

#include "device/cpu/kernels.h"
#include "device/cpu/kernels/vector_of.h"

namespace fovea::cpu {

template <typename Isa>
class WinogradKernel {
 public:
  using Ints = typename Isa::Ints;
  static_assert(sizeof(Ints) == kLineBytes, "a vector is one step of a panel");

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
        constexpr Ints kLane{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        add(load(a + k) & (2 * kLane < depth - k));
      }
      starts[row] = negated_sum_of_even_lanes(sum);
    }
  }

  static void start_columns(const std::int16_t* b, std::ptrdiff_t panel_stride, int panels, int depth,
                            std::int32_t* starts) {
    for (int panel = 0; panel < panels; ++panel, b += panel_stride, starts += kPanelColumns) {
      Ints even = {};
      Ints odd = {};
      for (int k = 0; k < depth; k += kDepthStep) {
        const auto step = [&](int index) { return load(b + panel_index(k + 2 * index, 0)); };
        even = Isa::add_pairs(even, step(0), step(1));
        odd = Isa::add_pairs(odd, step(2), step(3));
      }
      const Wrapping start = -(wrapping(even) + wrapping(odd));
      std::memcpy(starts, &start, sizeof(start));
    }
  }

  /// A tile's sums. Its last panel takes the plain form, which keeps all the pipes equally busy.
  template <int kRows, int kPanels>
  [[gnu::always_inline]] static void sum_tile(Ints (&sums)[kRows][kPanels], const MatmulArgs& p, int row,
                                              int panel) {
    constexpr int kCrossed = kPanels > 1 ? kPanels - 1 : 1;
#pragma GCC unroll 8
    for (int j = 0; j < kPanels; ++j) {
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
        const Wrapping start = wrapping(load(p.b_starts + (panel + j) * kPanelColumns)) +
                               static_cast<std::uint32_t>(p.a_starts[row + r]);
        sums[r][j] = j < kCrossed ? reinterpret_cast<Ints>(start) : Ints{};
      }
    }
    const std::ptrdiff_t panel_stride = p.panel_stride;
    const auto* a = static_cast<const std::int16_t*>(p.a) + std::ptrdiff_t{row} * kQuantBlock;
    const auto* b = static_cast<const std::int16_t*>(p.b) + panel * panel_stride;
    const std::int16_t* next_rows = a + kRows * kQuantBlock;
    const std::int16_t* end = a + p.depth;
    do {
      __builtin_prefetch(next_rows);
      __builtin_prefetch(next_rows + kLineBytes / sizeof(std::int16_t));
      next_rows += kRows * kDepthStep;
#pragma GCC unroll 2
      for (int k = 0; k < kDepthStep; k += 4, a += 4, b += panel_index(4, 0)) {
        Ints first[kPanels];
        Ints second[kPanels];
#pragma GCC unroll 8
        for (int j = 0; j < kPanels; ++j) {
          first[j] = Isa::hide(load(b + j * panel_stride));
          second[j] = Isa::hide(load(b + j * panel_stride + panel_index(2, 0)));
        }
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r) {
          const Ints a0 = Isa::broadcast(a + r * kQuantBlock);
          const Ints a1 = Isa::broadcast(a + r * kQuantBlock + 2);
#pragma GCC unroll 8
          for (int j = 0; j < kPanels; ++j) {
            sums[r][j] = j < kCrossed
                             ? Isa::add_crossed(sums[r][j], a0, a1, first[j], second[j])
                             : Isa::add_pairs(Isa::add_pairs(sums[r][j], a0, first[j]), a1, second[j]);
          }
        }
      }
    } while (a != end);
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

  static std::int32_t negated_sum_of_even_lanes(Ints lanes) {
    const Wrapping all = wrapping(lanes);
    const auto half = __builtin_shufflevector(all, all, 0, 1, 2, 3, 4, 5, 6, 7) +
                      __builtin_shufflevector(all, all, 8, 9, 10, 11, 12, 13, 14, 15);
    const auto quarter =
        __builtin_shufflevector(half, half, 0, 1, 2, 3) + __builtin_shufflevector(half, half, 4, 5, 6, 7);
    return static_cast<std::int32_t>(-(quarter[0] + quarter[2]));
  }
};

}  // namespace fovea::cpu
