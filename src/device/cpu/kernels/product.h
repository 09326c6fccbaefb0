#pragma once

// The int16 product, for any instruction set. `Isa` provides:
//   Ints, Floats       vectors of 32-bit lanes
//   kRows, kPanels     the tile of accumulators that fits in its registers
//   broadcast(pair)    the two int16 at `pair`, in every lane

//   add_pairs(s, a, b) s + a.low * b.low + a.high * b.high, in every lane
//   hide(value)        the value, which the compiler may no longer reason about
//   add_row            optional: add_pairs for a whole row of the tile

#include <cstring>

#include "device/cpu/kernels.h"

namespace fovea::cpu {

template <typename Isa>
class ProductKernel {
 public:
  static void run(const Product& p) {
    for (int panel = 0; panel < p.panels; panel += Isa::kPanels) run_panels<Isa::kPanels>(p, panel);
  }

  static double multiply_in_registers(int repeats) {
    constexpr int kChains = Isa::kRows * Isa::kPanels * kVectors;
    const std::int16_t pair[2] = {static_cast<std::int16_t>(repeats % 2), 0};
    Ints a = Isa::broadcast(pair);
    Ints sums[kChains] = {};
    for (int i = 0; i < repeats; ++i) {
#pragma GCC unroll 32
      for (Ints& sum : sums) {
        a = Isa::hide(a);
        sum = Isa::hide(Isa::add_pairs(sum, a, a));
      }
    }
    return 2.0 * kLanes * kChains * repeats;
  }

 private:
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;

  static constexpr int kLanes = sizeof(Ints) / sizeof(std::int32_t);
  static constexpr int kVectors = kPanelColumns / kLanes;
  static constexpr int kLine = 2 * kPanelColumns;  // one step of a panel is one cache line

  template <typename Vector>
  static Vector load(const void* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof(vector));
    return vector;
  }

  template <int kWidth>
  [[gnu::always_inline]] static void add_row(Ints (&sums)[kWidth], Ints pair, const Ints (&columns)[kWidth]) {
    if constexpr (requires { Isa::add_row(sums, pair, columns); }) {
      Isa::add_row(sums, pair, columns);
    } else {
#pragma GCC unroll 8
      for (int j = 0; j < kWidth; ++j) sums[j] = Isa::add_pairs(sums[j], pair, columns[j]);
    }
  }

  template <int kPanels>
  static void run_panels(const Product& p, int panel) {
    if constexpr (kPanels > 1) {
      if (p.panels - panel < kPanels) return run_panels<kPanels - 1>(p, panel);
    }
    // The panels that follow are fetched meanwhile: a share before each tile, or step by step if tiles are
    // few.
    const int tiles = (p.rows + Isa::kRows - 1) / Isa::kRows;
    if (tiles <= 2) {
      run_rows<Isa::kRows, kPanels, true>(p, 0, panel);
      if (tiles == 2) run_rows<Isa::kRows, kPanels, false>(p, Isa::kRows, panel);
      return;
    }
    const std::int16_t* next = p.b + (panel + kPanels) * p.panel_stride;
    const int share = (p.depth / 2 + tiles - 1) / tiles;
    for (int row = 0; row < p.rows; row += Isa::kRows) {
      for (int line = 0; line < share; ++line, next += kLine) {
        for (int i = 0; i < kPanels; ++i) __builtin_prefetch(next + i * p.panel_stride, 0, 2);
      }
      run_rows<Isa::kRows, kPanels, false>(p, row, panel);
    }
  }

  template <int kRows, int kPanels, bool kPrefetch>
  static void run_rows(const Product& p, int row, int panel) {
    if constexpr (kRows > 1) {
      if (p.rows - row < kRows) return run_rows<kRows - 1, kPanels, kPrefetch>(p, row, panel);
    }
    run_tile<kRows, kPanels, kPrefetch>(p, row, panel);
  }

  // Every loop over `sums` must be unrolled whole, or the array goes to the stack and the speed halves.
  template <int kRows, int kPanels, bool kPrefetch>
  [[gnu::noinline]] static void run_tile(const Product& p, int row, int panel) {
    constexpr int kWidth = kPanels * kVectors;
    const std::ptrdiff_t panel_stride = p.panel_stride;
    const std::int16_t* a = p.a + std::ptrdiff_t{row} * kBlock;
    const std::int16_t* b = p.b + panel * panel_stride;
    const std::int16_t* end = a + p.depth;
    // A row or two over one panel is a plain stream, which the processor follows better unaided.
    constexpr bool kHints = kPrefetch && (kRows > 2 || kPanels > 1);
    Ints sums[kRows][kWidth] = {};
    do {
#pragma GCC unroll 4
      for (int k = 0; k < kDepthStep; k += 2, a += 2, b += kLine) {
        Ints columns[kWidth];
#pragma GCC unroll 8
        for (int j = 0; j < kWidth; ++j) {
          const std::int16_t* from = b + j / kVectors * panel_stride + j % kVectors * 2 * kLanes;
          columns[j] = load<Ints>(from);
          if (kHints && j % kVectors == 0) __builtin_prefetch(from + kPanels * panel_stride, 0, 2);
        }
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r) add_row(sums[r], Isa::broadcast(a + r * kBlock), columns);
      }
    } while (a != end);

    const float* a_scales = p.a_scales + row;
    const float* b_scales = p.b_scales + panel * kPanelColumns;
    const std::ptrdiff_t c_stride = p.c_stride;
    const bool accumulate = p.accumulate;
    float* c = p.c + row * c_stride + panel * kPanelColumns;
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r, c += c_stride) {
      const float a_scale = a_scales[r];
#pragma GCC unroll 8
      for (int j = 0; j < kWidth; ++j) {
        Floats result =
            __builtin_convertvector(sums[r][j], Floats) * load<Floats>(b_scales + j * kLanes) * a_scale;
        if (accumulate) result += load<Floats>(c + j * kLanes);
        std::memcpy(c + j * kLanes, &result, sizeof(result));
      }
    }
  }
};

/// broadcast and add_pairs in plain C++, for vectors of any width.
template <typename IntVector>
struct PlainPairs {
  static IntVector broadcast(const std::int16_t* pair) {
    std::int32_t both = 0;
    std::memcpy(&both, pair, sizeof(both));
    return IntVector{} + both;
  }

  static IntVector add_pairs(IntVector sum, IntVector a, IntVector b) {
    // Unsigned, so that sums wrap as the instructions' do: a page's unwritten slots hold any numbers, and
    // their scores are computed before they are discarded.
    using Wrapping [[gnu::vector_size(sizeof(IntVector))]] = std::uint32_t;
    const auto wrapping = [](IntVector value) { return reinterpret_cast<Wrapping>(value); };
    return reinterpret_cast<IntVector>(wrapping(sum) + wrapping((a << 16 >> 16) * (b << 16 >> 16)) +
                                       wrapping((a >> 16) * (b >> 16)));
  }

  /// Stops the compiler from reasoning about a value.
  static IntVector hide(IntVector value) {
    asm volatile("" : "+m"(value));
    return value;
  }
};

}  // namespace fovea::cpu
