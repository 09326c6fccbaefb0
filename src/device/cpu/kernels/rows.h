#pragma once

// Kernels that reduce over one row and then rescale it.

#include "device/cpu/kernels.h"
#include "device/cpu/kernels/vector.h"

namespace fovea::cpu {
namespace {

HWY_FLATTEN inline void norm(const RowNorm& arguments) {
  const RowNorm n = arguments;
  const auto count = static_cast<float>(n.count);
  Vector mean = splat(0);
  if (n.subtract_mean) {
    mean = sum_of_vectors(n.count,
                          [&](Vector sum, int i, int lanes) { return hn::Add(sum, load(n.in + i, lanes)); });
    mean = splat(lane_sum(mean) / count);
  }
  const Vector squares = sum_of_vectors(n.count, [&](Vector sum, int i, int lanes) {
    Vector x = hn::Sub(load(n.in + i, lanes), mean);
    if (lanes < kLanes) x = hn::IfThenElseZero(hn::FirstN(kFloats, lanes), x);
    return hn::MulAdd(x, x, sum);
  });
  const Vector factor = splat(1 / __builtin_sqrtf(lane_sum(squares) / count + n.epsilon));
  for_vectors(n.count, [&](int i, int lanes) {
    Vector x = hn::Mul(hn::Sub(load(n.in + i, lanes), mean), factor);
    if (n.weight != nullptr) x = hn::Mul(x, load(n.weight + i, lanes));
    if (n.bias != nullptr) x = hn::Add(x, load(n.bias + i, lanes));
    store(x, n.out + i, lanes);
  });
}

HWY_FLATTEN inline double log_sum_exp(const float* in, int count) {
  const int whole = count / kLanes * kLanes;
  Vector peaks = splat(in[0]);
  for (int i = 0; i < whole; i += kLanes) peaks = hn::Max(peaks, load(in + i));
  float peak = lane_max(peaks);
  for (int i = whole; i < count; ++i) peak = __builtin_fmaxf(peak, in[i]);

  double total = 0;
  for (int first = 0; first < count; first += kQuantBlock) {
    Vector part = splat(0);
    for_vectors(count - first < kQuantBlock ? count - first : kQuantBlock, [&](int i, int lanes) {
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
