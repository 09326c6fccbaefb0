#pragma once

// The product of 8-bit inputs with quantised weights, for any instruction set. Besides what product.h asks
// for, `Isa` provides:
//   kByteRows                the rows of a tile
//   kNarrowSums              a lane's sum is two wrapping 16-bit halves, each for two inputs of a step
//   add_quads(s, codes, a)   s + four unsigned codes times four signed inputs, in every lane
//   first_lane(a)            optional, if add_quads reads only that lane of `a`: four inputs, loaded there
//   quads(codes, a)          the same from zero
//   spread(lanes)            each lane's lowest byte, signed, as scaled() wants it
//   scaled(s, spread)        a lane's whole sum times that, in 32 bits
//   levels(codes)            kIq4Levels of each byte, plus 128
//   halves(from)             F16 values as floats
//   magnitudes(w), add_signed(s, w, magnitudes, a)
//                            if add_quads cannot take codes over 127: a 32-bit s + four signed codes times
//                            four inputs

#include <array>
#include <cstring>
#include <utility>

#include "device/cpu/kernels.h"
#include "device/cpu/kernels/vector_of.h"

namespace fovea::cpu {

template <typename Isa>
class BlockKernel {
 public:
  static void run(const BlockProduct& p) {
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

  /// Fills in the rest of a block from its `count` values and their scales.
  static void add_sums(ByteBlock& block, int count) {
    for (int half = 0; half < count / 16; ++half) {
      const std::int8_t* values = block.values + 16 * half;
      int low = 0;
      int high = 0;
      for (int i = 0; i < 16; i += kStepInputs) {
        low += values[i] + values[i + 1];
        high += values[i + 2] + values[i + 3];
      }
      block.half_run_sums[half] = static_cast<std::int16_t>(low + high);
      block.centres[half] =
          Isa::kNarrowSums ? (-32 * low & 0xFFFF) | -32 * high * 0x10000 : -32 * (low + high);
    }
    for (int run = 0; run < count / kRunInputs; ++run) {
      const int sum = block.half_run_sums[2 * run] + block.half_run_sums[2 * run + 1];
      block.run_sums[run] = static_cast<std::int16_t>(sum);
      block.scaled_run_sums[run] = static_cast<float>(sum) * block.scales[run];
    }
  }

 private:
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;
  using Shorts = VectorOf<std::int16_t, Ints>;

  static constexpr int kLanes = sizeof(Ints) / sizeof(std::int32_t);
  static constexpr int kVectors = kPanelColumns / kLanes;
  static constexpr int kFewRows = 2;  // for more, expanding the codes first is quicker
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
    if constexpr (kLayout.has_levels) codes = Isa::levels(codes);
    return codes;
  }

  /// The scales and minimums in a record of 32 inputs.
  template <BlockLayout kLayout>
  [[gnu::always_inline]] static std::pair<Floats, Floats> small_header(const std::byte* record, int j) {
    const auto read = [j](const std::byte* from) {
      if constexpr (kLayout.scales == BlockLayout::Scales::floats) return load<Floats>(from, j);
      return Isa::halves(from + j * kLanes * sizeof(std::uint16_t));
    };
    const Floats scale = read(record);
    if constexpr (kLayout.has_mins) return {scale, read(record + kLayout.scale_bytes())};
    return {scale, scale * static_cast<float>(-kLayout.offset)};
  }

  // Every loop over `sums` must be unrolled whole, or the array goes to the stack.
  template <BlockLayout kLayout, int kRows>
  [[gnu::always_inline]] static void sum_steps(Ints (&sums)[kRows][kVectors], const std::byte* run,
                                               int first_step, const ByteBlock* a, int run_start) {
    constexpr bool kIsCentred = kLayout.is_k() && kLayout.offset != 0;
#pragma GCC unroll 8
    for (int step = first_step; step < first_step + kLayout.steps; ++step) {
      Ints codes[kVectors];
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) codes[j] = codes_of<kLayout>(run, step, j);
#pragma GCC unroll 16
      for (int r = 0; r < kRows; ++r) {
        if (kIsCentred && step == first_step) {
          // Starting below zero keeps the true sum within 16 bits.
          const Ints centre = broadcast(a[r].centres + run_start / 16 + step / 4);
#pragma GCC unroll 4
          for (Ints& sum : sums[r]) sum = centre;
        }
        const Ints inputs = step_inputs(a[r].values + run_start + step * kStepInputs);
#pragma GCC unroll 4
        for (int j = 0; j < kVectors; ++j) {
          sums[r][j] = step == first_step && !kIsCentred ? Isa::quads(codes[j], inputs)
                                                         : Isa::add_quads(sums[r][j], codes[j], inputs);
        }
      }
    }
  }

  /// For instruction sets on which whole unsigned bytes would overflow narrow sums, or be read as signed.
  template <BlockLayout kLayout, int kRows>
  [[gnu::always_inline]] static void sum_signed_run(Ints (&sums)[kRows][kVectors], const std::byte* run,
                                                    const ByteBlock* a, int run_start) {
#pragma GCC unroll 8
    for (int step = 0; step < kRunSteps; ++step) {
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) {
        const Ints codes = codes_of<kLayout>(run, step, j) ^ static_cast<std::int32_t>(0x80808080U);
        const Ints magnitudes = Isa::magnitudes(codes);
#pragma GCC unroll 16
        for (int r = 0; r < kRows; ++r) {
          sums[r][j] = Isa::add_signed(sums[r][j], codes, magnitudes,
                                       step_inputs(a[r].values + run_start + step * kStepInputs));
        }
      }
    }
  }

  /// Keeps an array out of the registers, which the sums need.
  template <int kRows, typename T>
  [[gnu::always_inline]] static T* in_memory(T* array) {
    if constexpr (kRows > kFewRows) asm volatile("" : "+r"(array));
    return array;
  }

  template <BlockLayout kLayout, int kRows>
  [[gnu::always_inline]] static void add_k_record(const std::byte* record, const ByteBlock* a, float* c,
                                                  std::ptrdiff_t c_stride) {
    Ints total_array[kRows * kVectors] = {};
    Ints* totals = in_memory<kRows>(total_array);
    const std::byte* run = record + kLayout.header_bytes();
#pragma GCC unroll 1
    for (int start = 0; start < kBlock; start += kRunInputs, run += kLayout.run_bytes()) {
      if constexpr (kLayout.low_bits < 8)
        prefetch_ahead<kLayout.record_bytes() / 8>(record +
                                                   start / kRunInputs * (kLayout.record_bytes() / 8));
#pragma GCC unroll 2
      for (int step = 0; step < kRunSteps; step += kLayout.steps) {
        Ints sums[kRows][kVectors];
        sum_steps<kLayout>(sums, run, step, a, start);
        const unsigned index = (static_cast<unsigned>(start) / kStepInputs + step) / kLayout.steps;
#pragma GCC unroll 4
        for (int j = 0; j < kVectors; ++j) {
          const Ints scales = Isa::spread(load(record + index / 4 * kLineBytes + index % 4, j));
#pragma GCC unroll 16
          for (int r = 0; r < kRows; ++r) totals[r * kVectors + j] += Isa::scaled(sums[r][j], scales);
        }
      }
    }
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) {
      Ints mins[kRows] = {};
      if constexpr (kLayout.has_mins) sum_mins<kLayout>(mins, record + kLayout.scale_bytes(), j, a);
      const std::byte* factors = record + kLayout.factors_at() + j * kLanes * sizeof(std::uint16_t);
      const Floats scale = Isa::halves(factors);
      const Floats min_scale = Isa::halves(factors + kLineBytes / 2);
#pragma GCC unroll 16
      for (int r = 0; r < kRows; ++r) {
        Floats value = __builtin_convertvector(totals[r * kVectors + j], Floats) * scale;
        if constexpr (kLayout.has_mins) value -= __builtin_convertvector(mins[r], Floats) * min_scale;
        store(load<Floats>(c + r * c_stride, j) + value * a[r].scales[0], c + r * c_stride, j);
      }
    }
  }

  /// A lane's even bytes are two consecutive minimums, and its odd bytes the next two.
  template <BlockLayout kLayout, int kRows>
  [[gnu::always_inline]] static void sum_mins(Ints (&mins)[kRows], const std::byte* lines, int j,
                                              const ByteBlock* a) {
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

  template <BlockLayout kLayout, int kRows>
  [[gnu::always_inline]] static void add_small_record(const std::byte* record, const ByteBlock* a, int run,
                                                      Floats* totals) {
    constexpr bool kIsSigned = kLayout.has_full_bytes() && kHasSignedCodes;
    const std::byte* codes = record + kLayout.header_bytes();
    Ints sums[kRows][kVectors] = {};
    if constexpr (kIsSigned) {
      sum_signed_run<kLayout>(sums, codes, a, run * kRunInputs);
    } else {
      Ints earlier_array[kRows * kVectors];
      Ints* earlier = in_memory<kRows>(earlier_array);
#pragma GCC unroll 2
      for (int step = 0; step < kRunSteps; step += kLayout.steps) {
        sum_steps<kLayout>(sums, codes, step, a, run * kRunInputs);
#pragma GCC unroll 32
        for (int i = 0; i < kRows * kVectors; ++i) {
          Ints& sum = sums[i / kVectors][i % kVectors];
          if constexpr (Isa::kNarrowSums) sum = Isa::scaled(sum, Ints{} + 0x10001);
          if (step > 0) sum += earlier[i];
          if (step + kLayout.steps < kRunSteps) earlier[i] = sum;
        }
      }
    }
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) {
      const auto [scale, min] = small_header<kLayout>(record, j);
#pragma GCC unroll 16
      for (int r = 0; r < kRows; ++r) {
        Floats value = __builtin_convertvector(sums[r][j], Floats) * scale * a[r].scales[run];
        if constexpr (!kIsSigned) value += min * a[r].scaled_run_sums[run];
        totals[r * kVectors + j] += value;
      }
    }
  }

  /// Adds one panel's product over `count` inputs, at most a block.
  template <BlockLayout kLayout, int kRows>
  [[gnu::noinline]] static void add_tile(const std::byte* records, int count, const ByteBlock* a, float* c,
                                         std::ptrdiff_t c_stride) {
    if constexpr (kLayout.is_k()) {
      add_k_record<kLayout, kRows>(records, a, c, c_stride);
    } else {
      Floats total_array[kRows * kVectors] = {};
      Floats* totals = in_memory<kRows>(total_array);
      for (int run = 0; run < count / kRunInputs; ++run, records += kLayout.record_bytes()) {
        if constexpr (kRows == 1) prefetch_ahead<kLayout.record_bytes()>(records);
        add_small_record<kLayout, kRows>(records, a, run, totals);
      }
#pragma GCC unroll 32
      for (int i = 0; i < kRows * kVectors; ++i) {
        float* row = c + i / kVectors * c_stride;
        store(load<Floats>(row, i % kVectors) + totals[i], row, i % kVectors);
      }
    }
  }

  template <int kBytes>
  [[gnu::always_inline]] static void prefetch_ahead(const std::byte* at) {
    constexpr int kDistance = 2048;
#pragma GCC unroll 16
    for (int i = 0; i < kBytes; i += kLineBytes) __builtin_prefetch(at + kDistance + i);
  }

  template <BlockLayout kLayout>
  static void expand(const std::byte* in, int count, std::byte* out) {
    constexpr BlockLayout kExpanded = kLayout.expanded();
    for (int first = 0; first < count; first += kLayout.inputs()) {
      if constexpr (kLayout.is_k()) std::memcpy(out, in, kLayout.header_bytes());
      for (int j = 0; j < kVectors && !kLayout.is_k(); ++j) {
        const auto [scale, min] = small_header<kLayout>(in, j);
        store(scale, out, j);
        if constexpr (kExpanded.has_mins) store(min, out + kLineBytes, j);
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

  template <BlockLayout kExpanded>
  static void add_tiles(const std::byte* records, int count, const ByteBlock* a, int rows, float* c,
                        std::ptrdiff_t c_stride) {
    int row = 0;
    for (; rows - row >= Isa::kByteRows; row += Isa::kByteRows)
      add_tile<kExpanded, Isa::kByteRows>(records, count, a + row, c + row * c_stride, c_stride);
    for (; rows - row >= 2; row += 2)
      add_tile<kExpanded, 2>(records, count, a + row, c + row * c_stride, c_stride);
    if (row < rows) add_tile<kExpanded, 1>(records, count, a + row, c + row * c_stride, c_stride);
  }

  /// Both ways do the same float operations in the same order, so a row's bits do not depend on the others.
  template <BlockLayout kLayout>
  static void run_layout(const BlockProduct& p) {
    const std::size_t panel_bytes = kLayout.panel_bytes(p.depth);
    constexpr std::size_t kBlockBytes = kLayout.panel_bytes(kBlock);
    const int blocks = (p.depth + kBlock - 1) / kBlock;
    const auto count_in = [&](int block) { return block + 1 < blocks ? kBlock : p.depth - block * kBlock; };
    if (p.rows <= kFewRows) {
      for (int panel = 0; panel < p.panels; ++panel) {
        for (int block = 0; block < blocks; ++block) {
          for (int row = 0; row < p.rows; ++row) {
            add_tile<kLayout, 1>(p.b + panel * panel_bytes + block * kBlockBytes, count_in(block),
                                 p.a + block * p.a_stride + row,
                                 p.c + row * p.c_stride + panel * kPanelColumns, 0);
          }
        }
      }
      return;
    }
    alignas(64) std::byte expanded[kLayout.expanded().panel_bytes(kBlock)];
    for (int block = 0; block < blocks; ++block) {
      for (int panel = 0; panel < p.panels; ++panel) {
        const std::byte* records = p.b + panel * panel_bytes + block * kBlockBytes;
        expand<kLayout>(records, count_in(block), expanded);
        const std::byte* next =
            block + 1 < blocks ? records + kBlockBytes : p.b + (p.panels + panel) * panel_bytes;
        for (std::size_t i = 0; i < kBlockBytes; i += kLineBytes) __builtin_prefetch(next + i, 0, 2);
        add_tiles<kLayout.expanded()>(expanded, count_in(block), p.a + block * p.a_stride, p.rows,
                                      p.c + panel * kPanelColumns, p.c_stride);
      }
    }
  }
};

}  // namespace fovea::cpu
