#pragma once

// Attention's softmax. Each of its three passes takes a vector's worth of rows, which then share the slow
// steps between the passes.

#include "device/cpu/kernels/rounding.h"

namespace fovea::cpu {
namespace {

inline constexpr float kHiddenScore = -1e30F;

/// Calls pass(row, its scores, first, end) for each row. The range is whole vectors at fixed offsets, so that
/// the order of the sums does not depend on it.
template <typename Pass>
HWY_INLINE void for_softmax_rows(const Softmax& s, const Pass& pass) {
  for (int r = 0; r < s.row_count; ++r) {
    const int first = s.rows[r].first;
    const int end = s.rows[r].end;
    float* scores = s.scores + r * kSumStride;
    if (end - first == kQuantBlock) {
      pass(r, scores, 0, kQuantBlock);  // the usual case is compiled with its bounds known
    } else {
      pass(r, scores, first / kLanes * kLanes, first < end ? (end + kLanes - 1) / kLanes * kLanes : 0);
    }
  }
}

/// For at most kLanes rows.
HWY_INLINE void softmax_of_some(const Softmax s) {
  Vector peaks[kLanes];
  Vector totals[kLanes];
  for_softmax_rows(s, [&](int r, const float* scores, int first, int end) {
    Vector peak = splat(kHiddenScore);
    const Vector all = sum_of_vectors(first < end ? end - first : 0, [&](Vector sum, int i, int) {
      peak = hn::Max(peak, load(scores + first + i));
      return hn::Add(sum, load(scores + first + i));
    });
    peaks[r] = peak;
    // Zero, unless a score is not finite. Its key would get no weight below, and pass unnoticed.
    totals[r] = hn::Mul(all, splat(0));
  });
  float maxima[kLanes];
  store(hn::Ceil(lane_maxima(peaks, s.row_count)), maxima);

  Vector squares[kLanes];
  for_softmax_rows(s, [&](int r, float* scores, int first, int end) {
    const Vector max = splat(maxima[r]);
    Vector total = totals[r];
    Vector square = splat(0);
#pragma GCC unroll 4
    for (int i = first; i < end; i += kLanes) {
      const Vector x = hn::Sub(load(scores + i), max);
      // Exactly zero far below the peak, so nothing turns subnormal and hidden slots leave no trace, not even
      // a NaN.
      const auto matters = hn::Gt(x, splat(-30));
      const Vector p = hn::IfThenElseZero(matters, power_of_two(x));
      const Vector weight = hn::IfThenElseZero(matters, hn::Mul(p, load(s.value_scales + i)));
      total = hn::Add(total, p);
      square = hn::MulAdd(weight, weight, square);
      store(weight, scores + i);
    }
    totals[r] = total;
    squares[r] = square;
  });
  const Vector lengths = hn::Sqrt(lane_sums(squares, s.row_count));
  const Vector scale = hn::Mul(lengths, splat(1 / kProbabilityNorm));
  float sums[kLanes];
  float scales[kLanes];
  float factors[kLanes];
  store(lane_sums(totals, s.row_count), sums);
  store(scale, scales);
  store(factors_for(scale, lengths), factors);

  for_softmax_rows(s, [&](int r, const float* scores, int first, int end) {
    if (first < end) round_row(scores + first, end - first, factors[r], s.weights + r * kQuantBlock + first);
    s.rows[r].max = maxima[r];
    s.rows[r].sum = sums[r];
    s.rows[r].scale = scales[r];
  });
}

HWY_FLATTEN inline void softmax(const Softmax& s) {
  for (int r = 0; r < s.row_count; ++r) {
    const int first = s.rows[r].first;
    const int end = s.rows[r].end;
    if (end - first == kQuantBlock) continue;
    std::memset(s.weights + r * kQuantBlock, 0, sizeof(std::int16_t) * kQuantBlock);
    if (first >= end) continue;
    float* scores = s.scores + r * kSumStride;
    for (int slot = first / kLanes * kLanes; slot < first; ++slot) scores[slot] = kHiddenScore;
    for (int slot = end; slot % kLanes != 0; ++slot) scores[slot] = kHiddenScore;
  }
  for (int r = 0; r < s.row_count; r += kLanes) {
    softmax_of_some({s.scores + r * kSumStride, s.value_scales, s.weights + r * kQuantBlock, s.rows + r,
                     s.row_count - r < kLanes ? s.row_count - r : kLanes});
  }
}

}  // namespace
}  // namespace fovea::cpu
