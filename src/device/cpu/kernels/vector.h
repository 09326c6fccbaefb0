#pragma once

// Float vectors for the instruction set that the including file is compiled for.
// Everything has internal linkage, so that the linker cannot mix the code of two instruction sets.

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

namespace fovea::cpu {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<FloatTag>;

inline constexpr FloatTag kFloats;
inline constexpr hn::Rebind<std::int32_t, FloatTag> kInts;
inline constexpr hn::Rebind<std::int16_t, FloatTag> kShorts;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(kFloats));

// Adding 1.5 * 2^23 rounds a float to an integer, and leaves that integer in its low bits.
inline constexpr float kRounder = 12582912.0F;

inline constexpr float kLog2E = 1.44269504F;

HWY_INLINE Vector splat(float value) {
  return hn::Set(kFloats, value);
}

/// Calls body(offset, lanes) for each vector of `count` values; only the last may be partial.
template <typename Body>
HWY_INLINE void for_vectors(int count, const Body& body) {
  int i = 0;

#pragma GCC unroll 2
  for (; i + kLanes <= count; i += kLanes) body(i, kLanes);
  if (i < count) body(i, count - i);
}

/// Adds up in four chains, which hides the latency of each. add(sum, offset, lanes) returns the new sum.
template <typename Add>
HWY_INLINE Vector sum_of_vectors(int count, const Add& add) {
  Vector first = splat(0);
  Vector second = first;
  Vector third = first;
  Vector fourth = first;
  int i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    first = add(first, i, kLanes);
    second = add(second, i + kLanes, kLanes);
    third = add(third, i + 2 * kLanes, kLanes);
    fourth = add(fourth, i + 3 * kLanes, kLanes);
  }
  for_vectors(count - i, [&](int j, int lanes) { first = add(first, i + j, lanes); });
  return hn::Add(hn::Add(first, second), hn::Add(third, fourth));
}

/// Lanes past `lanes` are zero.
HWY_INLINE Vector load(const float* from, int lanes = kLanes) {
  if (lanes == kLanes) return hn::LoadU(kFloats, from);
  float padded[kLanes] = {};
  std::memcpy(padded, from, sizeof(float) * lanes);
  return hn::LoadU(kFloats, padded);
}

template <typename Tag, typename T>
HWY_INLINE void store_as(Tag tag, hn::Vec<Tag> values, T* to, int lanes) {
  if (lanes == kLanes) return hn::StoreU(values, tag, to);
  T padded[kLanes];
  hn::StoreU(values, tag, padded);
  std::memcpy(to, padded, sizeof(T) * lanes);
}

HWY_INLINE void store(Vector values, float* to, int lanes = kLanes) {
  store_as(kFloats, values, to, lanes);
}

/// The nearest integers to values * factor are in the low bits of each lane.
HWY_INLINE auto rounded(Vector values, Vector factor) {
  return hn::BitCast(kInts, hn::MulAdd(values, factor, splat(kRounder)));
}

/// Rounds `count` values times `factor` to the nearest integers, which must fit.
HWY_INLINE void round_to_int16(const float* in, int count, Vector factor, std::int16_t* out) {
  int i = 0;
#if HWY_TARGET != HWY_SCALAR
  constexpr hn::Repartition<std::int16_t, FloatTag> kHalves;
#pragma GCC unroll 2
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    const auto halves = [&](int at) { return hn::BitCast(kHalves, rounded(load(in + at), factor)); };
    hn::StoreU(hn::ConcatEven(kHalves, halves(i + kLanes), halves(i)), kHalves, out + i);
  }
#endif
  for_vectors(count - i, [&](int j, int lanes) {
    const auto integers =
        hn::Sub(rounded(load(in + i + j, lanes), factor), hn::BitCast(kInts, splat(kRounder)));
    store_as(kShorts, hn::DemoteTo(kShorts, integers), out + i + j, lanes);
  });
}

HWY_INLINE float lane_sum(Vector values) {
  return hn::GetLane(hn::SumOfLanes(kFloats, values));
}

HWY_INLINE float lane_max(Vector values) {
  return hn::GetLane(hn::MaxOfLanes(kFloats, values));
}

/// Lane i of the result combines the lanes of vectors[i], in an order that does not depend on `count`. The
/// vectors, at most kLanes, are overwritten.
template <typename Combine>
HWY_INLINE Vector combine_lanes(Vector* vectors, [[maybe_unused]] int count,
                                [[maybe_unused]] const Combine& combine) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int width = kLanes; width > 1; width /= 2, count = (count + 1) / 2) {
    for (int i = 0; i < count; i += 2) {
      const Vector low = vectors[i];
      const Vector high = vectors[i + 1 < count ? i + 1 : i];
      vectors[i / 2] = combine(hn::ConcatEven(kFloats, high, low), hn::ConcatOdd(kFloats, high, low));
    }
  }
#endif
  return vectors[0];
}

HWY_INLINE Vector lane_sums(Vector* vectors, int count) {
  return combine_lanes(vectors, count, [](Vector a, Vector b) { return hn::Add(a, b); });
}

HWY_INLINE Vector lane_maxima(Vector* vectors, int count) {
  return combine_lanes(vectors, count, [](Vector a, Vector b) { return hn::Max(a, b); });
}

/// 2^x for |x| < 126, within 3e-6 of it: a minimax polynomial on the fraction.
HWY_INLINE Vector power_of_two(Vector x) {
  const Vector shifted = hn::Add(x, splat(kRounder));
  const Vector fraction = hn::Sub(x, hn::Sub(shifted, splat(kRounder)));
  Vector power = hn::MulAdd(fraction, splat(0.00958285322F), splat(0.0559064262F));
  power = hn::MulAdd(fraction, power, splat(0.240240986F));
  power = hn::MulAdd(fraction, power, splat(0.693124193F));
  power = hn::MulAdd(fraction, power, splat(1));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(kInts, shifted));
  return hn::BitCast(kFloats, hn::Add(hn::BitCast(kInts, power), exponent));
}

}  // namespace
}  // namespace fovea::cpu
