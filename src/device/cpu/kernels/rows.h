#pragma once

// Kernels that reduce over one row and then rescale it.

#include "device/cpu/kernels.h"
#include "device/cpu/kernels/vector.h"

namespace fovea::cpu {
namespace {

/// Values with any other norm are stored as zeros: their squares underflow, or the scale carries their NaN.
inline bool can_be_scaled(float length) {
  return length > 1e-16F && length < 1e30F;
}

HWY_FLATTEN inline float quantize(const float* in, int count, Limits limits, std::int16_t* out) {
  Vector squares = splat(0);
  Vector peak = splat(0);
  for_vectors(count, [&](int i, int lanes) {
    const Vector x = load(in + i, lanes);
    squares = hn::MulAdd(x, x, squares);
    peak = hn::Max(peak, hn::Abs(x));
  });
  const float length = __builtin_sqrtf(lane_sum(squares));
  const float by_norm = length / limits.norm;
  const float by_peak = lane_max(peak) / limits.peak;
  const float scale = by_peak > by_norm ? by_peak : by_norm;  // a NaN is kept, and shows in the logits
  if (!can_be_scaled(length)) {
    std::memset(out, 0, sizeof(*out) * count);
    return scale;
  }
  const Vector factor = splat(1 / scale);
  for_vectors(count, [&](int i, int lanes) { store_rounded(load(in + i, lanes), factor, out + i, lanes); });
  return scale;
}

HWY_FLATTEN inline void norm(const RowNorm& arguments) {
  const RowNorm n = arguments;
  const auto count = static_cast<float>(n.count);
  Vector mean = splat(0);
  if (n.subtract_mean) {
    for_vectors(n.count, [&](int i, int lanes) { mean = hn::Add(mean, load(n.in + i, lanes)); });
    mean = splat(lane_sum(mean) / count);
  }
  Vector squares = splat(0);
  for_vectors(n.count, [&](int i, int lanes) {
    Vector x = hn::Sub(load(n.in + i, lanes), mean);
    if (lanes < kLanes) x = hn::IfThenElseZero(hn::FirstN(kFloats, lanes), x);
    squares = hn::MulAdd(x, x, squares);
  });
  const Vector factor = splat(1 / __builtin_sqrtf(lane_sum(squares) / count + n.epsilon));
  for_vectors(n.count, [&](int i, int lanes) {
    Vector x = hn::Mul(hn::Sub(load(n.in + i, lanes), mean), factor);
    if (n.weight != nullptr) x = hn::Mul(x, load(n.weight + i, lanes));
    if (n.bias != nullptr) x = hn::Add(x, load(n.bias + i, lanes));
    store(x, n.out + i, lanes);
  });
}

HWY_FLATTEN inline SoftmaxResult softmax(const Softmax& arguments) {
  const Softmax s = arguments;
  // Whole vectors at fixed offsets, so that the order of the sums does not depend on the range.
  const int first = s.first / kLanes * kLanes;
  const int end = (s.end + kLanes - 1) / kLanes * kLanes;
  constexpr float kHidden = -1e30F;
  for (int i = first; i < s.first; ++i) s.scores[i] = kHidden;
  for (int i = s.end; i < end; ++i) s.scores[i] = kHidden;
  if (end - first < kBlock) std::memset(s.weights, 0, sizeof(std::int16_t) * kBlock);

  Vector peak = splat(kHidden);
  Vector all = splat(0);
#pragma GCC unroll 4
  for (int i = first; i < end; i += kLanes) {
    const Vector x = load(s.scores + i);
    peak = hn::Max(peak, x);
    all = hn::Add(all, x);
  }
  peak = hn::MaxOfLanes(kFloats, peak);

  // Zero, unless a score is not finite. Its key would get no weight below, and pass unnoticed.
  Vector total = hn::Mul(all, splat(0));
  Vector squares = splat(0);
#pragma GCC unroll 2
  for (int i = first; i < end; i += kLanes) {
    const Vector x = hn::Sub(load(s.scores + i), peak);
    // Exactly zero far below the peak, so nothing turns subnormal and hidden slots leave no trace, not even a
    // NaN.
    const auto matters = hn::Gt(x, splat(-30));
    const Vector p = hn::IfThenElseZero(matters, power_of_two(x));
    const Vector weight = hn::IfThenElseZero(matters, hn::Mul(p, load(s.value_scales + i)));
    total = hn::Add(total, p);
    squares = hn::MulAdd(weight, weight, squares);
    store(weight, s.scores + i);
  }

  const float length = __builtin_sqrtf(lane_sum(squares));
  const SoftmaxResult result{hn::GetLane(peak), lane_sum(total), length * (1 / kProbabilityNorm)};
  if (!can_be_scaled(length)) {
    std::memset(s.weights, 0, sizeof(std::int16_t) * kBlock);
    return result;
  }
  const Vector factor = splat(kProbabilityNorm / length);
#pragma GCC unroll 4
  for (int i = first; i < end; i += kLanes) store_rounded(load(s.scores + i), factor, s.weights + i);
  return result;
}

HWY_FLATTEN inline double log_sum_exp(const float* in, int count) {
  const int whole = count / kLanes * kLanes;
  Vector peaks = splat(in[0]);
  for (int i = 0; i < whole; i += kLanes) peaks = hn::Max(peaks, load(in + i));
  float peak = lane_max(peaks);
  for (int i = whole; i < count; ++i) peak = __builtin_fmaxf(peak, in[i]);

  double total = 0;
  for (int first = 0; first < count; first += kBlock) {
    Vector part = splat(0);
    for_vectors(count - first < kBlock ? count - first : kBlock, [&](int i, int lanes) {
      const Vector x = hn::Mul(hn::Sub(load(in + first + i, lanes), splat(peak)), splat(kLog2E));
      const Vector term = power_of_two(hn::Max(x, splat(-100)));
      part = hn::Add(part, lanes < kLanes ? hn::IfThenElseZero(hn::FirstN(kFloats, lanes), term) : term);
    });
    total += lane_sum(part);
  }
  return peak + __builtin_log(total);
}

HWY_FLATTEN inline void blend(float* total, float total_weight, const float* part, float part_weight,
                              int count) {
  for_vectors(count, [&](int i, int lanes) {
    const Vector kept = hn::Mul(load(total + i, lanes), splat(total_weight));
    store(hn::MulAdd(load(part + i, lanes), splat(part_weight), kept), total + i, lanes);
  });
}

inline float sum(const float* in, std::size_t count) {
  Vector total = splat(0);
  for (const float* end = in + count; in != end; in += 4 * kLanes) {
    const Vector front = hn::Add(load(in), load(in + kLanes));
    total = hn::Add(total, hn::Add(front, hn::Add(load(in + 2 * kLanes), load(in + 3 * kLanes))));
  }
  return lane_sum(total);
}

}  // namespace
}  // namespace fovea::cpu
