#pragma once

// Rounds floats to the integers that matmuls take.

#include "device/cpu/kernels.h"
#include "device/cpu/kernels/vector.h"

namespace fovea::cpu {
namespace {

/// Half of a narrow sum takes 32 values of each side. Rounding adds at most sqrt(32) / 2 to their norm, and
/// 181^2 < 2^15: by Cauchy-Schwarz the sum fits. This is 31 * sqrt(32), so that the equal magnitudes into
/// which the Hadamard transform spreads a lone outlier do not all round the same way.
inline constexpr float kNarrowNorm = 175.36F;

/// Of a row's norm; see QuantLimits::outlier_peak. At a half, a third of SmolVLM's tiles take the plain form,
/// which on AVX2 costs all that Winograd's gains. A higher share is a little less accurate.
inline constexpr float kOutlierShare = kLanes == 8 ? 0.8F : 0.5F;

/// The peak that would need as large a scale as the halves of narrow sums do.
HWY_INLINE Vector narrow_peak([[maybe_unused]] const float* in, [[maybe_unused]] int count) {
  Vector most_squares = splat(0);
#if HWY_STATIC_TARGET == HWY_AVX2
  for (int first = 0; first < count; first += kInt8Chunk) {
    Vector squares = sum_of_vectors(kInt8Chunk, [&](Vector sum, int i, int) {
      return hn::MulAdd(load(in + first + i), load(in + first + i), sum);
    });
    // Lanes 0, 1, 4 and 5 belong to one half.
    squares = hn::Add(squares, hn::Reverse2(kFloats, squares));
    most_squares = hn::Max(most_squares, hn::Add(squares, hn::SwapAdjacentBlocks(squares)));
  }
#endif
  return hn::Mul(hn::Sqrt(most_squares), splat(kInt8Limits.peak / kNarrowNorm));
}

/// 1 / scales, or 0 for values that are stored as zeros: their squares underflow, or the scale carries their
/// NaN.
HWY_INLINE Vector factors_for(Vector scales, Vector lengths) {
  const auto can_be_scaled = hn::And(hn::Gt(lengths, splat(1e-16F)), hn::Lt(lengths, splat(1e30F)));
  return hn::IfThenElseZero(can_be_scaled, hn::Div(splat(1), scales));
}

HWY_INLINE void round_row(const float* in, int count, float factor, std::int16_t* out) {
  if (factor == 0) {
    std::memset(out, 0, sizeof(*out) * count);
  } else {
    round_to_int16(in, count, splat(factor), out);
  }
}

/// Sets each row's scale, and calls write(row, its values, its factor). A vector's worth of rows share the
/// slow square root and divisions.
template <bool kIsNarrow, typename Write>
HWY_INLINE void scale_rows(const FloatRows in, QuantLimits limits, float* scales, const Write& write) {
  for (int first = 0; first < in.rows; first += kLanes) {
    const int rows = in.rows - first < kLanes ? in.rows - first : kLanes;
    Vector squares[kLanes];
    Vector peaks[kLanes];
    for (int r = 0; r < rows; ++r) {
      const float* values = in.first + (first + r) * in.stride;
      Vector peak = kIsNarrow ? narrow_peak(values, in.count) : splat(0);
      squares[r] = sum_of_vectors(in.count, [&](Vector sum, int i, int lanes) {
        const Vector x = load(values + i, lanes);
        peak = hn::Max(peak, hn::Abs(x));
        return hn::MulAdd(x, x, sum);
      });
      peaks[r] = peak;
    }
    const Vector lengths = hn::Sqrt(lane_sums(squares, rows));
    const Vector by_norm = hn::Div(lengths, splat(limits.norm));
    const Vector largest = lane_maxima(peaks, rows);
    const auto has_outlier =
        hn::Gt(hn::Mul(largest, splat(limits.outlier_peak > 0 ? 1 / kOutlierShare : 0)), lengths);
    const Vector by_peak =
        hn::Div(largest, hn::IfThenElse(has_outlier, splat(limits.outlier_peak), splat(limits.peak)));
    // A NaN is kept, and shows in the logits.
    Vector larger = hn::IfThenElse(hn::Gt(by_peak, by_norm), by_peak, by_norm);
    larger = hn::IfThenElse(has_outlier, hn::Neg(larger), larger);
    float chosen[kLanes];
    float factors[kLanes];
    store(larger, chosen);
    store(factors_for(larger, lengths), factors);
    for (int r = 0; r < rows; ++r) {
      scales[first + r] = chosen[r];
      write(first + r, in.first + (first + r) * in.stride, factors[r]);
    }
  }
}

HWY_FLATTEN inline void quantize(const FloatRows& in, QuantLimits limits, std::int16_t* out, float* scales) {
  scale_rows<false>(in, limits, scales, [&, count = in.count](int row, const float* values, float factor) {
    round_row(values, count, factor, out + row * kQuantBlock);
  });
}

template <typename Isa>
HWY_FLATTEN void quantize_int8_inputs(const FloatRows& in, std::byte* out, float* scales) {
  const int count = in.count;
  scale_rows<Isa::kInt8Sums == Int8Sums::narrow>(
      in, kInt8Limits, scales, [&](int row, const float* values, float factor) {
        alignas(64) std::int16_t integers[kQuantBlock];
        round_row(values, count, factor, integers);
        for (int first = 0; first < count; first += kInt8Chunk) {
          std::byte* __restrict to = out + row * kQuantBlock + first;
          for (int i = 0; i < kInt8Chunk; ++i)
            to[i] = static_cast<std::byte>(integers[first + i] + Isa::kInt8Offset);
        }
      });
}

template <typename Isa>
float quantize_int8_weights(const float* in, int count, std::int16_t* out, std::int32_t* starts) {
  constexpr bool kIsNarrow = Isa::kInt8Sums == Int8Sums::narrow;
  float scale = 0;
  scale_rows<kIsNarrow>({in, count}, kInt8Limits, &scale, [&](int, const float*, float factor) {
    // The instruction saturates each pair of products, and an input is at most 255.
    for (int i = 0; i < count && kIsNarrow; i += 2) {
      const float by_pair = __builtin_fabsf(in[i] + in[i + 1]) / kInt8Limits.peak;
      if (by_pair > scale) scale = by_pair;
    }
    round_row(in, count, factor == 0 ? 0 : 1 / scale, out);
  });

  const int span = kIsNarrow ? kInt8Chunk : count;
  for (int first = 0; first < count; first += span, starts += kPanelColumns) {
    int low = 0;
    int high = 0;
    for (int i = first; i < first + span; i += 4) {
      low -= Isa::kInt8Offset * (out[i] + out[i + 1]);
      high -= Isa::kInt8Offset * (out[i + 2] + out[i + 3]);
    }
    *starts = kIsNarrow ? (low & 0xFFFF) | high << 16 : low + high;
  }
  return scale;
}

/// Kernels::quantize_int8_block, for a span that is known.
template <typename Isa, int kSpan>
HWY_INLINE void fill_int8_block(const float* in, int count, Int8Block& out) {
  constexpr int kRuns = kQuantBlock / kRunInputs;
  float scales[kQuantBlock / kSpan] = {};
  alignas(64) std::int16_t integers[kQuantBlock];
  scale_rows<false>({in, kSpan, count / kSpan, kSpan}, kInt8Limits, scales,
                    [&](int span, const float* values, float factor) {
                      round_row(values, kSpan, factor, integers + span * kSpan);
                    });
  for (int i = count; i < kQuantBlock; ++i) integers[i] = 0;
  for (int i = 0; i < kQuantBlock; ++i) out.values[i] = static_cast<std::int8_t>(integers[i]);
  for (int run = 0; run < kRuns; ++run) out.scales[run] = scales[run * kRunInputs / kSpan];

  // A step's first two values are summed in the low half of a word, and its last two in the high half.
  std::int32_t steps[kQuantBlock / kStepInputs];
  std::memcpy(steps, out.values, sizeof(steps));
  for (std::int32_t& x : steps)
    x = (x << 24 >> 24) + (x << 16 >> 24) + ((x << 8 >> 24) + (x >> 24)) * 0x10000;
  for (int half = 0; half < 2 * kRuns; ++half) {
    const int both = steps[4 * half] + steps[4 * half + 1] + steps[4 * half + 2] + steps[4 * half + 3];
    const int low = both << 16 >> 16;
    const int high = (both - low) >> 16;
    out.half_run_sums[half] = static_cast<std::int16_t>(low + high);
    out.centres[half] = Isa::kNarrowSums ? (-32 * low & 0xFFFF) | -32 * high * 0x10000 : -32 * (low + high);
  }
  for (int run = 0; run < kRuns; ++run) {
    const int sum = out.half_run_sums[2 * run] + out.half_run_sums[2 * run + 1];
    out.run_sums[run] = static_cast<std::int16_t>(sum);
    out.scaled_run_sums[run] = static_cast<float>(sum) * out.scales[run];
    if (kSpan == kRunInputs) out.centres[run] = -128 * sum;
  }
}

template <typename Isa>
HWY_FLATTEN void quantize_int8_block(const float* in, int count, int span, Int8Block& out) {
  if (span == kQuantBlock) return fill_int8_block<Isa, kQuantBlock>(in, kQuantBlock, out);
  fill_int8_block<Isa, kRunInputs>(in, count, out);
}

}  // namespace
}  // namespace fovea::cpu
