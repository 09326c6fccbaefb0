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

/// The nearest integers to values * factor.
HWY_INLINE void store_rounded(Vector values, Vector factor, std::int16_t* to, int lanes = kLanes) {
  const auto shifted = hn::BitCast(kInts, hn::MulAdd(values, factor, splat(kRounder)));
  store_as(kShorts, hn::DemoteTo(kShorts, hn::Sub(shifted, hn::BitCast(kInts, splat(kRounder)))), to, lanes);
}

HWY_INLINE float lane_sum(Vector values) {
  return hn::GetLane(hn::SumOfLanes(kFloats, values));
}

HWY_INLINE float lane_max(Vector values) {
  return hn::GetLane(hn::MaxOfLanes(kFloats, values));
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
