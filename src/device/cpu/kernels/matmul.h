#pragma once

// The matmuls of kernels.h, for any instruction set. `Isa` provides:
//   Ints, Floats       vectors of 32-bit lanes
//   kRows, kPanels     the tile of accumulators that fits in its registers
//   broadcast(pair)    the two int16 at `pair`, in every lane
//   widen(bytes)       two int8 for each lane, as int16
//   add_pairs(s, a, b) s + a.low * b.low + a.high * b.high, in every lane
//   hide(value)        the value, which the compiler may no longer reason about
//   kInt8Sums          and unless that is none:
//   kInt8Offset        what is added to the left side's bytes: 128 if they must be unsigned, else 0
//   add_int8(s, a, b) s + the four products of a's and b's bytes, in every lane. A narrow sum is two
//                      wrapping halves, each for two of them
//   add_row<format>    optional: add_pairs or add_int8 for a whole row of the tile
//   add_steps(sums, a, b, depth)
//                      optional, for tiles of one panel: the whole loop over the depth

#include <cstring>
#include <type_traits>

#include "device/cpu/kernels.h"
#include "device/cpu/kernels/prefetch.h"
#include "device/cpu/kernels/vector_of.h"
#include "device/cpu/kernels/winograd.h"

namespace fovea::cpu {

/// What a tile fetches ahead: the next panels, or the next tile's rows.
enum class Fetch : bool { panels, rows };

template <typename Isa, IntFormat kFormat, bool kIsWinograd = false>
class FormatKernel {
 public:
  static void run(const MatmulArgs& p) {
    if constexpr (kFormat == IntFormat::int16_int8) {
      if (p.rows > 2 * Isa::kRows) return run_widened_once(p);
    }
    // A single tile of rows is bound by memory, which delivers one panel faster than several at once.
    const int widest = p.rows <= Isa::kRows && !p.is_b_cached ? 1 : Isa::kPanels;
    for (int panel = 0, count = 0; panel < p.panels; panel += count) {
      // Narrow tiles are slow, so the last two are made equally wide.
      const int left = p.panels - panel;
      count = left <= widest ? left : left < 2 * widest ? (left + 1) / 2 : widest;
      run_panels<Isa::kPanels>(p, panel, count);
    }
  }

  static double multiply_in_registers(int repeats) {
    constexpr int kWidth = Isa::kPanels * kVectors;
    const std::int16_t pair[2] = {static_cast<std::int16_t>(repeats % 2), 0};
    Ints columns[kWidth];
    for (Ints& column : columns) column = Isa::hide(Isa::broadcast(pair));
    Ints sums[Isa::kRows][kWidth] = {};
    for (int i = 0; i < repeats; ++i) {
#pragma GCC unroll 8
      for (auto& row : sums) {
        add_row(row, Isa::hide(columns[0]), columns);
#pragma GCC unroll 8
        for (Ints& sum : row) sum = Isa::hide(sum);
      }
    }
    return static_cast<double>(repeats) * kStep * kLanes * kWidth * Isa::kRows;
  }

  /// For more than two tiles. The bytes at `next` are fetched meanwhile, a share before each.
  template <int kPanels>
  static void run_many(const MatmulArgs& p, int panel, const void* next, std::ptrdiff_t next_bytes) {
    if constexpr (kPanels > 1) {
      if (p.panels - panel < kPanels) return run_many<kPanels - 1>(p, panel, next, next_bytes);
    }
    const int tiles = (p.rows + kTileRows - 1) / kTileRows;
    const std::ptrdiff_t share = p.is_b_cached ? 0 : (next_bytes / kLineBytes + tiles - 1) / tiles;
    const auto* line = static_cast<const std::byte*>(next);
    for (int row = 0; row < p.rows; row += kTileRows) {
      for (int i = 0; i < share; ++i, line += kLineBytes) __builtin_prefetch(line, 0, 2);
      if (p.ahead != nullptr) prefetch_tile(*p.ahead, row, kTileRows, panel, kPanels);
      run_rows<kTileRows, kPanels, Fetch::rows>(p, row, panel);
    }
  }

 private:
  friend class FormatKernel<Isa, kFormat, true>;

  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;
  using Left = std::conditional_t<kFormat == IntFormat::int8, std::int8_t, std::int16_t>;
  using Right = std::conditional_t<kFormat == IntFormat::int16, std::int16_t, std::int8_t>;

  static constexpr int kLanes = sizeof(Ints) / sizeof(std::int32_t);
  static constexpr int kVectors = kPanelColumns / kLanes;
  static constexpr int kStep = step_of(kFormat);
  static constexpr int kStepValues = kStep * kPanelColumns;  // of a panel
  static constexpr int kTileRows = [] {
    if constexpr (kIsWinograd) return Isa::kWinogradRows;
    return Isa::kRows;
  }();
  static constexpr bool kIsNarrow = kFormat == IntFormat::int8 && Isa::kInt8Sums == Int8Sums::narrow;

  template <typename Vector>
  static Vector load(const void* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof(vector));
    return vector;
  }

  static const Right* panel_at(const MatmulArgs& p, int panel) {
    return static_cast<const Right*>(p.b) + panel * p.panel_stride;
  }

  template <int kWidth>
  [[gnu::always_inline]] static void add_row(Ints (&sums)[kWidth], Ints left, const Ints (&columns)[kWidth]) {
    if constexpr (requires { Isa::template add_row<kFormat>(sums, left, columns); }) {
      Isa::template add_row<kFormat>(sums, left, columns);
    } else {
#pragma GCC unroll 8
      for (int j = 0; j < kWidth; ++j) {
        if constexpr (kFormat == IntFormat::int8) {
          sums[j] = Isa::add_int8(sums[j], left, columns[j]);
        } else {
          sums[j] = Isa::add_pairs(sums[j], left, columns[j]);
        }
      }
    }
  }

  /// Many tiles share the cost of widening a panel.
  static void run_widened_once(const MatmulArgs& p) {
    alignas(kLineBytes) std::int16_t shorts[Isa::kPanels][kQuantBlock * kPanelColumns];
    MatmulArgs part = p;
    part.b = shorts;
    part.panel_stride = kQuantBlock * kPanelColumns;
    part.format = IntFormat::int16;
    part.ahead = nullptr;
    for (int panel = 0; panel < p.panels; panel += Isa::kPanels) {
      part.panels = p.panels - panel < Isa::kPanels ? p.panels - panel : Isa::kPanels;
      part.b_scales = p.b_scales + panel * kPanelColumns;
      part.c = p.c + panel * kPanelColumns;
      for (int i = 0; i < part.panels; ++i) {
        const Right* from = panel_at(p, panel + i);
        for (int at = 0; at < p.depth * kPanelColumns; at += 2 * kLanes) {
          const Ints values = Isa::widen(from + at);
          std::memcpy(shorts[i] + at, &values, sizeof(values));
        }
      }
      FormatKernel<Isa, IntFormat::int16>::template run_many<Isa::kPanels>(
          part, 0, panel_at(p, panel + part.panels), part.panels * p.panel_stride);
    }
  }

  template <int kPanels>
  static void run_panels(const MatmulArgs& p, int panel, int count) {
    if constexpr (kPanels > 1) {
      if (count < kPanels) return run_panels<kPanels - 1>(p, panel, count);
    }
    if constexpr (kFormat != IntFormat::int16_int8) {
      if (kIsWinograd || p.rows > 2 * Isa::kRows)
        return run_many<kPanels>(p, panel, panel_at(p, panel + kPanels),
                                 kPanels * p.panel_stride * sizeof(Right));
    }
    if constexpr (!kIsWinograd) {
      run_rows<Isa::kRows, kPanels, Fetch::panels>(p, 0, panel);
      constexpr Fetch kSecond = kFormat == IntFormat::int16_int8 ? Fetch::panels : Fetch::rows;  // less code
      if (p.rows > Isa::kRows) run_rows<Isa::kRows, kPanels, kSecond>(p, Isa::kRows, panel);
    }
  }

  template <int kRows, int kPanels, Fetch kFetch>
  static void run_rows(const MatmulArgs& p, int row, int panel) {
    if constexpr (kRows > 1) {
      if (p.rows - row < kRows) return run_rows<kRows - 1, kPanels, kFetch>(p, row, panel);
    }
    run_tile<kRows, kPanels, kFetch>(p, row, panel);
  }

  // Every loop over `sums` must be unrolled whole, or the array goes to the stack and the speed halves.
  template <Fetch kFetch, int kRows, int kWidth>
  [[gnu::always_inline]] static void add_steps(Ints (&sums)[kRows][kWidth], const Left*& a, const Right*& b,
                                               std::ptrdiff_t panel_stride, int depth,
                                               const Left*& next_rows) {
    if constexpr (requires { Isa::add_steps(sums, a, b, depth); }) return Isa::add_steps(sums, a, b, depth);
    constexpr int kPanels = kWidth / kVectors;
    // A few rows over one panel are a plain stream, which wants its lines a little ahead.
    constexpr bool kIsStream = kPanels == 1 && (kRows <= 2 || Isa::kPanels > 1);
    constexpr int kStreamBytes = Isa::kPanels > 1 ? 3072 : kFormat == IntFormat::int16 ? 512 : 1024;
    const std::ptrdiff_t ahead =
        kIsStream ? kStreamBytes / std::ptrdiff_t{sizeof(Right)} : kPanels * panel_stride;
    const Left* end = a + depth;
    do {
      if constexpr (kFetch == Fetch::rows) {
        __builtin_prefetch(next_rows);
        __builtin_prefetch(next_rows + kLineBytes / sizeof(Left));
        next_rows += kRows * kStep * kDepthStep / 2;
      }
#pragma GCC unroll 4
      for (int step = 0; step < kDepthStep / 2; ++step, a += kStep, b += kStepValues) {
        Ints columns[kWidth];
#pragma GCC unroll 8
        for (int j = 0; j < kWidth; ++j) {
          const Right* from = b + j / kVectors * panel_stride + j % kVectors * kStep * kLanes;
          columns[j] = kFormat == IntFormat::int16_int8 ? Isa::widen(from) : load<Ints>(from);
          if (kFetch == Fetch::panels && j % kVectors == 0 &&
              step * kStepValues * sizeof(Right) % kLineBytes == 0)
            __builtin_prefetch(from + ahead, 0, kIsStream ? 3 : 2);
        }
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r)
          add_row(sums[r], Isa::broadcast(reinterpret_cast<const std::int16_t*>(a + r * kQuantBlock)),
                  columns);
      }
    } while (a != end);
  }

  /// The starts take off what the left side's offset adds.
  template <int kRows, int kWidth>
  [[gnu::always_inline]] static void start(Ints (&sums)[kRows][kWidth], const std::int32_t* starts) {
    constexpr int kPanelStarts = starts_of(Isa::kInt8Sums) * kPanelColumns;
#pragma GCC unroll 8
    for (int j = 0; j < kWidth; ++j) {
      const Ints first = load<Ints>(starts + j / kVectors * kPanelStarts + j % kVectors * kLanes);
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) sums[r][j] = first;
    }
  }

  template <int kRows, int kPanels, Fetch kFetch>
  [[gnu::noinline]] static void run_tile(const MatmulArgs& p, int row, int panel) {
    if constexpr (kIsWinograd) {
      std::int32_t signs = 0;  // see QuantLimits::outlier_peak
      for (int r = 0; r < kRows; ++r) signs |= load<std::int32_t>(p.a_scales + row + r);
      if (signs < 0)
        return FormatKernel<Isa, kFormat>::template run_tile<kRows, kPanels, kFetch>(p, row, panel);
    }
    constexpr int kWidth = kPanels * kVectors;
    const Left* a = static_cast<const Left*>(p.a) + std::ptrdiff_t{row} * kQuantBlock;
    const Right* b = panel_at(p, panel);
    const Left* next_rows = row + kRows < p.rows ? a + kRows * kQuantBlock : static_cast<const Left*>(p.a);
    if (kFetch == Fetch::rows && !p.is_b_cached) {
      for (int r = 0; r < kRows; ++r)
        __builtin_prefetch(p.c + (row + r) * p.c_stride + panel * kPanelColumns);
    }
    Ints sums[kRows][kWidth] = {};
    if constexpr (kIsWinograd) {
      WinogradKernel<Isa>::sum_tile(sums, p, row, panel);
    } else if constexpr (kIsNarrow) {
      const std::int32_t* starts = p.b_starts + panel * starts_of(Isa::kInt8Sums) * kPanelColumns;
      Ints earlier_array[kRows * kWidth];
      Ints* earlier = earlier_array;
      asm volatile("" : "+r"(earlier));  // the registers are for the sums
      for (int done = 0;; starts += kPanelColumns) {
        start(sums, starts);
        add_steps<kFetch>(sums, a, b, p.panel_stride, kInt8Chunk, next_rows);
        const auto each = [&](const auto& body) __attribute__((always_inline)) {
#pragma GCC unroll 32
          for (int i = 0; i < kRows * kWidth; ++i) body(sums[i / kWidth][i % kWidth], earlier[i]);
        };
        each([](Ints& sum, Ints&) { sum = Isa::scaled(sum, Ints{} + 0x10001); });
        if (done > 0) each([](Ints& sum, Ints& before) { sum += before; });
        done += kInt8Chunk;
        if (done == p.depth) break;
        each([](Ints& sum, Ints& before) { before = sum; });
      }
    } else {
      if constexpr (kFormat == IntFormat::int8) start(sums, p.b_starts + panel * kPanelColumns);
      add_steps<kFetch>(sums, a, b, p.panel_stride, p.depth, next_rows);
    }
    finish(sums, p, row, panel);
  }

  template <int kRows, int kWidth>
  [[gnu::always_inline]] static void finish(Ints (&sums)[kRows][kWidth], const MatmulArgs& p, int row,
                                            int panel) {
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

template <typename Isa>
struct MatmulKernel {
  static void run(const MatmulArgs& p) {
    if constexpr (requires { Isa::kWinogradRows; }) {
      if (p.a_starts != nullptr && (p.is_b_cached ? p.rows >= Isa::kWinogradRows : p.rows > Isa::kRows))
        return FormatKernel<Isa, IntFormat::int16, true>::run(p);
    }
    if (p.format == IntFormat::int16) return FormatKernel<Isa, IntFormat::int16>::run(p);
    if (p.format == IntFormat::int16_int8) return FormatKernel<Isa, IntFormat::int16_int8>::run(p);
    FormatKernel<Isa, kFastest>::run(p);
  }

  static constexpr Winograd winograd() {
    return {Isa::kWinogradRows, WinogradKernel<Isa>::kVectors == 1, WinogradKernel<Isa>::start_rows,
            WinogradKernel<Isa>::start_columns};
  }

  static double multiply_in_registers(IntFormat format, int repeats) {
    return format == IntFormat::int8 ? FormatKernel<Isa, kFastest>::multiply_in_registers(repeats)
                                     : FormatKernel<Isa, IntFormat::int16>::multiply_in_registers(repeats);
  }

 private:
  static constexpr IntFormat kFastest = Isa::kInt8Sums == Int8Sums::none ? IntFormat::int16 : IntFormat::int8;
};

/// broadcast, widen and add_pairs in plain C++, for vectors of any width.
template <typename IntVector>
struct PlainPairs {
  static IntVector broadcast(const std::int16_t* pair) {
    std::int32_t both = 0;
    std::memcpy(&both, pair, sizeof(both));
    return IntVector{} + both;
  }

  static IntVector widen(const void* bytes) {
    typename SizedVector<std::int8_t, sizeof(IntVector) / 2>::Type narrow;
    std::memcpy(&narrow, bytes, sizeof(narrow));
    return reinterpret_cast<IntVector>(__builtin_convertvector(narrow, VectorOf<std::int16_t, IntVector>));
  }

  static IntVector add_pairs(IntVector sum, IntVector a, IntVector b) {
    // Unsigned, so that sums wrap as the instructions' do: a block's unwritten slots hold any numbers, and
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
