#pragma once

// The matmul of 8-bit inputs with quantised weights, for any instruction set. Besides what matmul.h asks
// for, `Isa` provides:
//   kInt8Rows                the rows of a tile
//   kInt8Panels              optional: its panels, if the registers hold its sums, their totals and the codes
//                            as they are unpacked. Otherwise a tile has one, and codes are expanded first
//   kNarrowSums              a lane's sum is two wrapping 16-bit halves, each for two inputs of a step
//   add_quads(s, codes, a)   s + four unsigned codes times four signed inputs, in every lane
//   add_quads_row(s, codes, a)
//                            optional: the same for a whole row of the tile
//   first_lane(a)            optional, if add_quads reads only that lane of `a`: four inputs, loaded there
//   quads(codes, a)          the same from zero
//   spread(lanes)            each lane's lowest byte, signed, as scaled() wants it
//   scaled(s, spread)        a lane's whole sum times that, in 32 bits
//   levels(codes, table)     the table's entry for each byte
//   halves(from)             F16 values as floats
//   magnitudes(w), add_signed(s, w, magnitudes, a)
//                            if add_quads cannot take codes over 127: a 32-bit s + four signed codes times
//                            four inputs

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "device/cpu/kernels.h"
#include "device/cpu/kernels/prefetch.h"
#include "device/cpu/kernels/vector_of.h"

namespace fovea::cpu {

template <typename Isa>
class QuantMatmulKernel {
 public:
  static void run(const QuantMatmulArgs& p) {
    constexpr auto kFirst = static_cast<std::size_t>(DataType::q8_0);
    static constexpr auto kByType = []<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::array{&run_layout<layout_of(kTypes[kFirst + kIndex].type)>...};
    }
    (std::make_index_sequence<kTypes.size() - kFirst>());
    if (!p.accumulate) {
      for (int row = 0; row < p.rows; ++row)
        std::memset(p.c + row * p.c_stride, 0, sizeof(float) * p.panels * kPanelColumns);
    }
    kByType[static_cast<std::size_t>(p.type) - kFirst](p);
  }

 private:
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;
  using Shorts = VectorOf<std::int16_t, Ints>;

  static constexpr int kLanes = sizeof(Ints) / sizeof(std::int32_t);
  static constexpr int kVectors = kPanelColumns / kLanes;
  static constexpr int kFewRows = 2;  // whose totals fit in the registers
  static constexpr bool kHasRoom = requires { Isa::kInt8Panels; };
  static constexpr int kPrefetchBytes = kHasRoom ? 3072 : 2048;
  static constexpr bool kHasSignedCodes = requires { &Isa::add_signed; };

  /// Vector `j` of a line.
  template <typename Vector = Ints>
  [[gnu::always_inline]] static Vector load(const void* line, int j) {
    Vector vector;
    std::memcpy(&vector, static_cast<const std::byte*>(line) + j * sizeof(vector), sizeof(vector));
    return vector;
  }

  template <typename Vector>
  [[gnu::always_inline]] static void store(Vector vector, void* line, int j) {
    std::memcpy(static_cast<std::byte*>(line) + j * sizeof(vector), &vector, sizeof(vector));
  }

  [[gnu::always_inline]] static Ints broadcast(const void* four_bytes) {
    return Isa::broadcast(static_cast<const std::int16_t*>(four_bytes));
  }

  [[gnu::always_inline]] static Ints step_inputs(const std::int8_t* values) {
    if constexpr (requires { Isa::first_lane(values); }) return Isa::first_lane(values);
    return broadcast(values);
  }

  /// A step's field of `kBits` in each byte, moved to bit `kTo`.
  template <int kBits, int kTo>
  [[gnu::always_inline]] static Ints field(const std::byte* lines, int step, int j) {
    const Ints line = load(lines + step * kBits / 8 * kLineBytes, j);
    if constexpr (kBits == 8) return line;
    using Unsigned = VectorOf<std::uint32_t, Ints>;
    const auto bits = reinterpret_cast<Unsigned>(line);
    const int from = step * kBits % 8;
    return reinterpret_cast<Ints>((from >= kTo ? bits >> (from - kTo) : bits << (kTo - from)) &
                                  (((1U << kBits) - 1) << kTo) * 0x01010101U);
  }

  template <BlockLayout kLayout>
  [[gnu::always_inline]] static Ints codes_of(const std::byte* run, int step, int j) {
    Ints codes = field<kLayout.low_bits, 0>(run, step, j);
    if constexpr (kLayout.high_bits > 0) {
      codes |= field<kLayout.high_bits, kLayout.low_bits>(run + kLayout.low_bits * kLineBytes, step, j);
    }
    // With UBSan, GCC does not take the comparison of an address with null for a constant.
    using Levels = std::integral_constant<decltype(BlockLayout::levels), kLayout.levels>;
    using NoLevels = std::integral_constant<decltype(BlockLayout::levels), nullptr>;
    if constexpr (!std::is_same_v<Levels, NoLevels>) codes = Isa::levels(codes, *kLayout.levels);
    return codes;
  }

  [[gnu::always_inline]] static Floats splat(float value) { return value - Floats{}; }
  [[gnu::always_inline]] static Floats to_floats(Ints values) {
    return __builtin_convertvector(values, Floats);
  }

  /// The same place in consecutive panels. A tile's vectors are numbered across them.
  struct PanelCursor {
    const std::byte* first;
    std::ptrdiff_t panel_stride;

    [[gnu::always_inline]] const std::byte* of(int j) const { return first + j / kVectors * panel_stride; }
    [[gnu::always_inline]] PanelCursor operator+(std::ptrdiff_t bytes) const {
      return {first + bytes, panel_stride};
    }
  };

  /// The scale, or the minimum, in a record of 32 inputs.
  template <BlockLayout kLayout>
  [[gnu::always_inline]] static Floats small_factors(const std::byte* from, int j) {
    if constexpr (kLayout.scales == BlockLayout::Scales::floats) return load<Floats>(from, j);
    return Isa::halves(from + j * kLanes * sizeof(std::uint16_t));
  }

  /// Whether a sum starts from minus the codes' offset times the inputs. For a K type, that keeps a narrow
  /// sum within 16 bits.
  static constexpr bool is_centred(BlockLayout layout) {
    return layout.offset != 0 && (layout.is_k() || !Isa::kNarrowSums);
  }

  template <int kWidth>
  [[gnu::always_inline]] static void add_row(Ints (&sums)[kWidth], const Ints (&codes)[kWidth], Ints inputs) {
    if constexpr (requires { Isa::add_quads_row(sums, codes, inputs); }) {
      Isa::add_quads_row(sums, codes, inputs);
    } else {
#pragma GCC unroll 4
      for (int j = 0; j < kWidth; ++j) sums[j] = Isa::add_quads(sums[j], codes[j], inputs);
    }
  }

  // Every loop over `sums` must be unrolled whole, or the array goes to the stack.
  template <BlockLayout kLayout, int kRows, int kWidth>
  [[gnu::always_inline]] static void sum_steps(Ints (&sums)[kRows][kWidth], PanelCursor run, int first_step,
                                               const Int8Block* a, int run_start, int steps) {
#pragma GCC unroll 8
    for (int step = first_step; step < first_step + steps; ++step) {
      Ints codes[kWidth];
#pragma GCC unroll 4
      for (int j = 0; j < kWidth; ++j) codes[j] = codes_of<kLayout>(run.of(j), step, j % kVectors);
#pragma GCC unroll 16
      for (int r = 0; r < kRows; ++r) {
        if (is_centred(kLayout) && step == first_step) {
          const Ints centre = kLayout.is_k() ? broadcast(a[r].centres + run_start / 16 + step / 4)
                                             : broadcast(a[r].centres + run_start / kRunInputs) >>
                                                   (7 - std::countr_zero(0x80U | kLayout.offset));
#pragma GCC unroll 4
          for (Ints& sum : sums[r]) sum = centre;
        }
        const Ints inputs = step_inputs(a[r].values + run_start + step * kStepInputs);
        if (step == first_step && !is_centred(kLayout)) {
#pragma GCC unroll 4
          for (int j = 0; j < kWidth; ++j) sums[r][j] = Isa::quads(codes[j], inputs);
        } else {
          add_row(sums[r], codes, inputs);
        }
      }
    }
  }

  /// For instruction sets on which whole unsigned bytes would overflow narrow sums, or be read as signed.
  template <BlockLayout kLayout, int kRows, int kWidth>
  [[gnu::always_inline]] static void sum_signed_run(Ints (&sums)[kRows][kWidth], PanelCursor run,
                                                    const Int8Block* a, int run_start) {
#pragma GCC unroll 8
    for (int step = 0; step < kRunSteps; ++step) {
#pragma GCC unroll 4
      for (int j = 0; j < kWidth; ++j) {
        const Ints codes =
            codes_of<kLayout>(run.of(j), step, j % kVectors) ^ static_cast<std::int32_t>(0x80808080U);
        const Ints magnitudes = Isa::magnitudes(codes);
#pragma GCC unroll 16
        for (int r = 0; r < kRows; ++r) {
          sums[r][j] = Isa::add_signed(sums[r][j], codes, magnitudes,
                                       step_inputs(a[r].values + run_start + step * kStepInputs));
        }
      }
    }
  }

  /// Keeps an array out of the registers, if the sums need them.
  template <int kRows, typename T>
  [[gnu::always_inline]] static T* in_memory(T* array) {
    if constexpr (kRows > kFewRows && !kHasRoom) asm volatile("" : "+r"(array));
    return array;
  }

  /// By vector stores: for `= {}`, GCC emits a string instruction that takes a twelfth of a tile's time.
  template <int kRows, typename T, int kCount>
  [[gnu::always_inline]] static T* zeroed(T (&array)[kCount]) {
    T* values = in_memory<kRows>(array);
    const auto zero = reinterpret_cast<T>(Isa::hide(Ints{}));
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) values[i] = zero;
    return values;
  }

  /// During one run of a block, fetches an eighth of the weights and inputs that come later.
  template <BlockLayout kLayout, int kRows, int kPanels>
  [[gnu::always_inline]] static void prefetch_share(PanelCursor records, const Int8Block* a, int run) {
    constexpr int kRuns = kQuantBlock / kRunInputs;
    constexpr int kShare = kLayout.panel_bytes(kQuantBlock) / kRuns;
    if constexpr (kHasRoom || kLayout != kLayout.expanded()) {
#pragma GCC unroll 2
      for (int panel = 0; panel < kPanels; ++panel)
        prefetch<kShare>(records.of(panel * kVectors) + kPrefetchBytes + run * kShare);
    }
    if constexpr (kPanels > 1) {
      constexpr int kInputShare = sizeof(Int8Block) * kRows / kRuns;
      prefetch<kInputShare>(reinterpret_cast<const std::byte*>(a + kRows) + run * kInputShare);
    }
  }

  template <BlockLayout kLayout, int kRows, int kWidth>
  [[gnu::always_inline]] static void add_k_record(PanelCursor record, const Int8Block* a, float* c,
                                                  std::ptrdiff_t c_stride) {
    constexpr int kSteps = kLayout.has_large_codes && Isa::kNarrowSums ? 1 : kLayout.steps;
    Ints total_array[kRows * kWidth];
    Ints* totals = zeroed<kRows>(total_array);
    PanelCursor run = record + kLayout.header_bytes();
#pragma GCC unroll 1
    for (int start = 0; start < kQuantBlock; start += kRunInputs, run = run + kLayout.run_bytes()) {
      prefetch_share<kLayout, kRows, kWidth / kVectors>(record, a, start / kRunInputs);
#pragma GCC unroll 8
      for (int step = 0; step < kRunSteps; step += kSteps) {
        Ints sums[kRows][kWidth];
        sum_steps<kLayout>(sums, run, step, a, start, kSteps);
        const unsigned index = (static_cast<unsigned>(start) / kStepInputs + step) / kLayout.steps;
#pragma GCC unroll 4
        for (int j = 0; j < kWidth; ++j) {
          const Ints scales =
              Isa::spread(load(record.of(j) + index / 4 * kLineBytes + index % 4, j % kVectors));
#pragma GCC unroll 16
          for (int r = 0; r < kRows; ++r) {
            Ints& total = totals[r * kWidth + j];
            total += Isa::scaled(sums[r][j], scales);
            if constexpr (kHasRoom) total = Isa::hide(total);  // or the compiler keeps both steps' sums
          }
        }
      }
    }
#pragma GCC unroll 4
    for (int j = 0; j < kWidth; ++j) {
      Ints mins[kRows] = {};
      if constexpr (kLayout.has_mins)
        sum_mins<kLayout>(mins, record.of(j) + kLayout.scale_bytes(), j % kVectors, a);
      const std::byte* factors =
          record.of(j) + kLayout.factors_at() + j % kVectors * kLanes * sizeof(std::uint16_t);
      const Floats scale = Isa::halves(factors);
      const Floats min_scale = -Isa::halves(factors + kLineBytes / 2);
#pragma GCC unroll 16
      for (int r = 0; r < kRows; ++r) {
        Floats value = to_floats(totals[r * kWidth + j]) * scale;
        if constexpr (kLayout.has_mins) value = multiply_add<Isa>(to_floats(mins[r]), min_scale, value);
        store(multiply_add<Isa>(value, splat(a[r].scales[0]), load<Floats>(c + r * c_stride, j)),
              c + r * c_stride, j);
      }
    }
  }

  /// A lane's even bytes are two consecutive minimums, and its odd bytes the next two.
  template <BlockLayout kLayout, int kRows>
  [[gnu::always_inline]] static void sum_mins(Ints (&mins)[kRows], const std::byte* lines, int j,
                                              const Int8Block* a) {
    constexpr int kPairs = kLayout.scale_bytes() / 32;
#pragma GCC unroll 8
    for (int pair = 0; pair < kPairs; ++pair) {
      using Unsigned = VectorOf<std::uint16_t, Ints>;
      const auto line = load<Unsigned>(lines + pair / 2 * kLineBytes, j);
      const auto pairs =
          reinterpret_cast<Ints>(reinterpret_cast<Shorts>(pair % 2 == 0 ? line << 8 : line) >> 8);
#pragma GCC unroll 16
      for (int r = 0; r < kRows; ++r) {
        mins[r] = Isa::add_pairs(
            mins[r], pairs, broadcast((kLayout.steps == 8 ? a[r].run_sums : a[r].half_run_sums) + 2 * pair));
      }
    }
  }

  template <BlockLayout kLayout, int kRows, int kWidth>
  [[gnu::always_inline]] static void add_small_record(PanelCursor record, const Int8Block* a, int run,
                                                      Floats* totals) {
    constexpr bool kIsSigned = kLayout.has_full_bytes() && kHasSignedCodes;
    const PanelCursor codes = record + kLayout.header_bytes();
    Ints sums[kRows][kWidth] = {};
    if constexpr (kIsSigned) {
      sum_signed_run<kLayout>(sums, codes, a, run * kRunInputs);
    } else if constexpr (!Isa::kNarrowSums) {
      sum_steps<kLayout>(sums, codes, 0, a, run * kRunInputs, kRunSteps);
    } else {
      Ints earlier_array[kRows * kWidth];
      Ints* earlier = in_memory<kRows>(earlier_array);
#pragma GCC unroll 2
      for (int step = 0; step < kRunSteps; step += kLayout.steps) {
        sum_steps<kLayout>(sums, codes, step, a, run * kRunInputs, kLayout.steps);
#pragma GCC unroll 32
        for (int i = 0; i < kRows * kWidth; ++i) {
          Ints& sum = sums[i / kWidth][i % kWidth];
          sum = Isa::scaled(sum, Ints{} + 0x10001);
          if (step > 0) sum += earlier[i];
          if (step + kLayout.steps < kRunSteps) earlier[i] = sum;
        }
      }
    }
#pragma GCC unroll 4
    for (int j = 0; j < kWidth; ++j) {
      const Floats scale = small_factors<kLayout>(record.of(j), j % kVectors);
      const Floats min = kLayout.has_mins
                             ? small_factors<kLayout>(record.of(j) + kLayout.scale_bytes(), j % kVectors)
                             : scale * static_cast<float>(-kLayout.offset);
#pragma GCC unroll 16
      for (int r = 0; r < kRows; ++r) {
        Floats total =
            multiply_add<Isa>(to_floats(sums[r][j]) * scale, splat(a[r].scales[run]), totals[r * kWidth + j]);
        if constexpr (!kIsSigned && !is_centred(kLayout))
          total = multiply_add<Isa>(min, splat(a[r].scaled_run_sums[run]), total);
        totals[r * kWidth + j] = total;
      }
    }
  }

  /// Adds the matmul of `kPanels` panels over `count` inputs, at most a block.
  template <BlockLayout kLayout, int kRows, int kPanels = 1>
  [[gnu::noinline]] static void add_tile(PanelCursor records, int count, const Int8Block* a, float* c,
                                         std::ptrdiff_t c_stride) {
    constexpr int kWidth = kPanels * kVectors;
    if constexpr (kLayout.is_k()) {
      add_k_record<kLayout, kRows, kWidth>(records, a, c, c_stride);
    } else {
      Floats total_array[kRows * kWidth];
      Floats* totals = zeroed<kRows>(total_array);
#pragma GCC unroll 1
      for (int run = 0; run < count / kRunInputs; ++run) {
        prefetch_share<kLayout, kRows, kPanels>(records, a, run);
        add_small_record<kLayout, kRows, kWidth>(records + run * kLayout.record_bytes(), a, run, totals);
      }
#pragma GCC unroll 32
      for (int i = 0; i < kRows * kWidth; ++i) {
        float* row = c + i / kWidth * c_stride;
        store(load<Floats>(row, i % kWidth) + totals[i], row, i % kWidth);
      }
    }
  }

  template <int kBytes>
  [[gnu::always_inline]] static void prefetch(const std::byte* at) {
#pragma GCC unroll 16
    for (int i = 0; i < kBytes; i += kLineBytes) __builtin_prefetch(at + i);
  }

  template <BlockLayout kLayout>
  static void expand(const std::byte* in, int count, std::byte* out) {
    constexpr BlockLayout kExpanded = kLayout.expanded();
    for (int first = 0; first < count; first += kLayout.inputs()) {
      constexpr int kKeptVectors = kLayout.is_k() ? kLayout.header_bytes() / sizeof(Ints) : 0;
      for (int j = 0; j < kKeptVectors; ++j)
        store(Isa::hide(load(in, j)), out, j);  // not memcpy, which becomes a slow string instruction
      for (int j = 0; j < kVectors && !kLayout.is_k(); ++j) {
        store(small_factors<kLayout>(in, j), out, j);
        if constexpr (kLayout.has_mins)
          store(small_factors<kLayout>(in + kLayout.scale_bytes(), j), out + kLineBytes, j);
      }
      in += kLayout.header_bytes();
      out += kExpanded.header_bytes();
      for (int run = 0; run < kLayout.inputs() / kRunInputs; ++run) {
#pragma GCC unroll 32
        for (int i = 0; i < kRunSteps * kVectors; ++i)
          store(codes_of<kLayout>(in, i / kVectors, i % kVectors), out, i);
        in += kLayout.run_bytes();
        out += kExpanded.run_bytes();
      }
    }
  }

  /// One panel, in tiles of `kRows` rows and then of fewer.
  template <BlockLayout kLayout, int kRows>
  static void add_tiles(const std::byte* records, int count, const Int8Block* a, int rows, float* c,
                        std::ptrdiff_t c_stride) {
    for (; rows >= kRows; rows -= kRows, a += kRows, c += kRows * c_stride)
      add_tile<kLayout, kRows>({records, 0}, count, a, c, c_stride);
    if constexpr (kRows > 1) {
      if (rows > 0) add_tiles<kLayout, kRows - 1>(records, count, a, rows, c, c_stride);
    }
  }

  /// Calls body(records, count, inputs, outputs) for each block of each `step` panels, in the order of
  /// memory.
  template <BlockLayout kLayout, typename Body>
  [[gnu::always_inline]] static void for_blocks(const QuantMatmulArgs& p, int first_panel, int end_panel,
                                                int step, const Body& body) {
    for (int panel = first_panel; panel < end_panel; panel += step) {
      for (int block = 0; block * kQuantBlock < p.depth; ++block) {
        const int left = p.depth - block * kQuantBlock;
        body(p.b + panel * p.panel_stride + block * kLayout.panel_bytes(kQuantBlock),
             left < kQuantBlock ? left : kQuantBlock, p.a + block * p.a_stride, p.c + panel * kPanelColumns);
      }
    }
  }

  /// Every way does the same float operations in the same order, so a row's bits do not depend on the others.
  template <BlockLayout kLayout>
  static void run_layout(const QuantMatmulArgs& p) {
    constexpr int kPackedRows = Isa::kInt8Rows * 2 / 3;  // which leaves registers for unpacking
    int panel = 0;
    if constexpr (kHasRoom) {
      const int rows = p.rows / Isa::kInt8Rows * Isa::kInt8Rows;
      if (rows > 0) panel = p.panels / Isa::kInt8Panels * Isa::kInt8Panels;
      for_blocks<kLayout>(
          p, 0, panel, Isa::kInt8Panels,
          [&](const std::byte* records, int count, const Int8Block* a, float* c) {
            const bool fetches = p.ahead != nullptr && a == p.a;  // in the first block
            for (int row = 0; row < rows; row += Isa::kInt8Rows) {
              if (fetches)
                prefetch_tile(*p.ahead, row, Isa::kInt8Rows, static_cast<int>(c - p.c) / kPanelColumns,
                              Isa::kInt8Panels);
              add_tile<kLayout, Isa::kInt8Rows, Isa::kInt8Panels>({records, p.panel_stride}, count, a + row,
                                                                  c + row * p.c_stride, p.c_stride);
            }
            for (int i = 0; i < Isa::kInt8Panels && rows < p.rows; ++i) {
              add_tiles<kLayout, kPackedRows>(records + i * p.panel_stride, count, a + rows, p.rows - rows,
                                              c + rows * p.c_stride + i * kPanelColumns, p.c_stride);
            }
          });
    } else if (p.rows > 2 * kPackedRows) {
      return run_expanded<kLayout>(p);
    }
    for_blocks<kLayout>(p, panel, p.panels, 1,
                        [&](const std::byte* records, int count, const Int8Block* a, float* c) {
                          add_tiles<kLayout, kPackedRows>(records, count, a, p.rows, c, p.c_stride);
                        });
  }

  template <BlockLayout kLayout>
  static void run_expanded(const QuantMatmulArgs& p) {
    constexpr std::size_t kBlockBytes = kLayout.panel_bytes(kQuantBlock);
    alignas(64) std::byte expanded[kLayout.expanded().panel_bytes(kQuantBlock)];
    for (int block = 0; block * kQuantBlock < p.depth; ++block) {
      const int left = p.depth - block * kQuantBlock;
      const int count = left < kQuantBlock ? left : kQuantBlock;
      for (int panel = 0; panel < p.panels; ++panel) {
        const std::byte* records = p.b + panel * p.panel_stride + block * kBlockBytes;
        expand<kLayout>(records, count, expanded);
        const std::byte* next =
            left > kQuantBlock ? records + kBlockBytes : p.b + (p.panels + panel) * p.panel_stride;
        for (std::size_t i = 0; i < kBlockBytes; i += kLineBytes) __builtin_prefetch(next + i, 0, 2);
        add_tiles<kLayout.expanded(), Isa::kInt8Rows>(expanded, count, p.a + block * p.a_stride, p.rows,
                                                      p.c + panel * kPanelColumns, p.c_stride);
      }
    }
  }
};

}  // namespace fovea::cpu
