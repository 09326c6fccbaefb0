#pragma once

// Rounds the two sides of a product of bytes.

#include "device/cpu/kernels/rows.h"

namespace fovea::cpu {
namespace {

/// Half of a narrow sum takes 32 values of each side. Rounding adds at most sqrt(32) / 2 to their norm, and
/// 181^2 < 2^15: by Cauchy-Schwarz the sum fits. This is 31 * sqrt(32), so that the equal magnitudes into
/// which a lone outlier is rotated do not all round the same way.
inline constexpr float kNarrowNorm = 175.36F;

/// What makes the values' largest magnitude, or with narrow sums their largest norm, meet its limit.
template <ByteSums kSums>
HWY_INLINE float byte_scale(const float* in, int count) {
  Vector peak = splat(0);
  Vector total = splat(0);
  Vector most_squares = splat(0);
  for (int first = 0; first < count; first += kStretch) {
    Vector squares = splat(0);
#pragma GCC unroll 8
    for (int i = first; i < first + kStretch; i += kLanes) {
      const Vector x = load(in + i);
      squares = hn::MulAdd(x, x, squares);
      peak = hn::Max(peak, hn::Abs(x));
    }
    total = hn::Add(total, squares);
#if HWY_STATIC_TARGET == HWY_AVX2
    // Lanes 0, 1, 4 and 5 belong to one half.
    squares = hn::Add(squares, hn::Reverse2(kFloats, squares));
    most_squares = hn::Max(most_squares, hn::Add(squares, hn::SwapAdjacentBlocks(squares)));
#else
    static_assert(kSums != ByteSums::narrow);
#endif
  }
  const float length = __builtin_sqrtf(lane_sum(total));
  if (!can_be_scaled(length)) return length;  // a NaN is kept, and shows in the logits
  const float by_peak = lane_max(peak) / kByteLimits.peak;
  if (kSums != ByteSums::narrow) return by_peak;
  return __builtin_fmaxf(by_peak, __builtin_sqrtf(lane_max(most_squares)) / kNarrowNorm);
}

HWY_INLINE void round_at(float scale, const float* in, int count, std::int16_t* out) {
  if (!can_be_scaled(scale)) {
    std::memset(out, 0, sizeof(*out) * count);
    return;
  }
  const Vector factor = splat(1 / scale);
#pragma GCC unroll 4
  for (int i = 0; i < count; i += kLanes) store_rounded(load(in + i), factor, out + i);
}

template <typename Isa>
HWY_FLATTEN float round_byte_inputs(const float* in, int count, std::byte* out) {
  const float scale = byte_scale<Isa::kByteSums>(in, count);
  alignas(64) std::int16_t integers[kBlock];
  round_at(scale, in, count, integers);
  for (int i = 0; i < count; ++i) out[i] = static_cast<std::byte>(integers[i] + Isa::kByteOffset);
  return scale;
}

template <typename Isa>
float round_byte_weights(const float* in, int count, std::int16_t* out, std::int32_t* starts) {
  constexpr bool kIsNarrow = Isa::kByteSums == ByteSums::narrow;
  float scale = byte_scale<Isa::kByteSums>(in, count);
  // The instruction saturates each pair of products, and an input is at most 255.
  for (int i = 0; i < count && kIsNarrow; i += 2) {
    const float by_pair = __builtin_fabsf(in[i] + in[i + 1]) / kByteLimits.peak;
    if (by_pair > scale) scale = by_pair;
  }
  round_at(scale, in, count, out);

  const int span = kIsNarrow ? kStretch : count;
  for (int first = 0; first < count; first += span, starts += kPanelColumns) {
    int low = 0;
    int high = 0;
    for (int i = first; i < first + span; i += 4) {
      low -= Isa::kByteOffset * (out[i] + out[i + 1]);
      high -= Isa::kByteOffset * (out[i + 2] + out[i + 3]);
    }
    *starts = kIsNarrow ? (low & 0xFFFF) | high << 16 : low + high;
  }
  return scale;
}

}  // namespace
}  // namespace fovea::cpu
