#include "quant/block_fitting.h"

#include <algorithm>
#include <limits>

#include "base/wide_vectors.h"

// The block's own scales are set so that its widest group just fits. Each group then tries the stored
// integers near its own range, so the error that picks one is the error that the file will have.

namespace fovea {
namespace {

constexpr int kValues = 256;
constexpr float kTopMin = 63;

/// A step away from the integers that just cover a group.
struct ScaleTrial {
  float scale;
  float min;  ///< to be divided by the top code, as finer levels call for smaller moves
};

constexpr ScaleTrial kTrialsWithMins[] = {{0, -15},  {0, 15},  {-1, -22}, {-1, 22},
                                          {-2, -15}, {-2, 15}, {1, 0},    {-4, 0}};
constexpr float kTrialsAroundZero[] = {0, 1, -1, 2, 3};

/// For magnitudes below 2^22. Unlike std::rint, it vectorises on every x86-64.
float nearest(float value) {
  return value + 0x1.8p23F - 0x1.8p23F;
}

float clamped(float value, float low, float high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}

/// For whole numbers. A branch here would be mispredicted half the time.
float either(bool condition, float if_true, float if_false) {
  return if_false + static_cast<float>(condition) * (if_true - if_false);
}

/// Rounds up, or else a subnormal scale could fall far short of the widest group.
std::uint16_t f16_at_least(float value) {
  const std::uint16_t bits = to_f16(value);
  return from_f16(bits) < value ? bits + 1 : bits;
}

/// Keeps the best of the scales and minimums that are attempted, for all the groups of a block at once. Each
/// loop runs across the groups, so it vectorises without reordering a sum.
template <int kGroups>
class ScaleSearch {
 public:
  static constexpr int kLength = kValues / kGroups;
  using PerGroup = std::array<float, kGroups>;

  ScaleSearch(const float* values, int low_level, int high_level)
      : values_(values),
        low_level_(static_cast<float>(low_level)),
        high_level_(static_cast<float>(high_level)) {
    for (int i = 0; i < kLength; ++i) {
      for (int g = 0; g < kGroups; ++g) columns_[i][g] = values[g * kLength + i];
    }
#pragma GCC unroll 1  // unrolled first, it would not be vectorised
    for (int g = 0; g < kGroups; ++g) {
      float low = 0;
      float high = columns_[0][g];
#pragma GCC unroll 32
      for (int i = 0; i < kLength; ++i) {
        low = columns_[i][g] < low ? columns_[i][g] : low;
        high = columns_[i][g] > high ? columns_[i][g] : high;
      }
      lows[g] = low;
      highs[g] = high;
    }
    best_errors_.fill(std::numeric_limits<float>::max());
  }

  /// The arguments are whole numbers, in units of `scale` and `min_scale`.
  void attempt(const PerGroup& group_scales, const PerGroup& group_mins) {
    const float unit = from_f16(scale);
    const float min_unit = from_f16(min_scale);
    const float to_min = inverse_or_zero(min_unit);
    PerGroup errors;
    PerGroup mins;
#pragma GCC unroll 1
    for (int g = 0; g < kGroups; ++g) {
      const float step = usable(unit * group_scales[g]);
      const float inverse = 1 / step;
      const float min = min_unit * group_mins[g];
      float sum = 0;
      float squares = 0;
#pragma GCC unroll 32
      for (int i = 0; i < kLength; ++i) {
        const float lifted = columns_[i][g] + min;
        const float miss = lifted - step * level_for(lifted * inverse);
        sum += miss;
        squares += miss * miss;
      }
      // With the same codes, another minimum may cancel the mean error.
      mins[g] = nearest(clamped(group_mins[g] - sum / kLength * to_min, 0, kTopMin));
      const float shift = (mins[g] - group_mins[g]) * min_unit;
      errors[g] = squares + shift * (2 * sum + kLength * shift);
    }
    for (int g = 0; g < kGroups; ++g) {
      best_scales_[g] = either(errors[g] < best_errors_[g], group_scales[g], best_scales_[g]);
      best_mins_[g] = either(errors[g] < best_errors_[g], mins[g], best_mins_[g]);
      best_errors_[g] = std::min(errors[g], best_errors_[g]);
    }
  }

  BlockCodes best() const {
    BlockCodes block;
    block.scale = scale;
    block.min_scale = min_scale;
    block.offset = static_cast<int>(-low_level_);
    for (int g = 0; g < kGroups; ++g) {
      const float inverse = 1 / usable(from_f16(scale) * best_scales_[g]);
      const float min = from_f16(min_scale) * best_mins_[g];
      std::array<std::uint8_t, kLength> codes;
      for (int i = 0; i < kLength; ++i) {
        codes[i] = static_cast<std::uint8_t>(
            static_cast<int>(level_for((values_[g * kLength + i] + min) * inverse) - low_level_));
      }
      std::ranges::copy(codes, block.codes.begin() + g * kLength);
    }
    for (int run = 0; run < kValues / BlockCodes::kRun; ++run) {
      block.run_scales[run] = static_cast<std::int8_t>(best_scales_[run * BlockCodes::kRun / kLength]);
      block.run_mins[run] = static_cast<std::int8_t>(best_mins_[run * BlockCodes::kRun / kLength]);
    }
    return block;
  }

  PerGroup lows;  ///< never above 0
  PerGroup highs;
  std::uint16_t scale = 0;  ///< both F16, and set before the first attempt
  std::uint16_t min_scale = 0;

 private:
  /// A step of 0 becomes one that can be divided by, and is still far below any that F16 holds.
  static float usable(float step) {
    return step + 0x1p-60F;
  }

  float level_for(float exact) const {
    return nearest(clamped(exact, low_level_, high_level_));
  }

  const float* values_;
  float low_level_;
  float high_level_;
  std::array<PerGroup, kLength> columns_;
  PerGroup best_errors_;
  PerGroup best_scales_{};
  PerGroup best_mins_{};
};

BlockCodes search_with_mins(const float* values, int top_code) {
  constexpr int kGroups = 8;
  constexpr float kTop = kTopMin;
  ScaleSearch<kGroups> search(values, 0, top_code);
  const auto steps = static_cast<float>(top_code);
  float widest = 0;
  float deepest = 0;
  for (int g = 0; g < kGroups; ++g) {
    widest = std::max(widest, search.highs[g] - search.lows[g]);
    deepest = std::max(deepest, -search.lows[g]);
  }
  search.scale = f16_at_least(widest / steps / kTop);
  search.min_scale = f16_at_least(deepest / kTop);
  const float span_unit = from_f16(search.scale) * steps;
  const float to_scale = inverse_or_zero(span_unit);
  const float to_min = inverse_or_zero(from_f16(search.min_scale));
  for (const ScaleTrial& trial : kTrialsWithMins) {
    ScaleSearch<kGroups>::PerGroup scales;
    ScaleSearch<kGroups>::PerGroup mins;
    for (int g = 0; g < kGroups; ++g) {
      scales[g] = nearest(clamped((search.highs[g] - search.lows[g]) * to_scale + trial.scale, 0, kTop));
      // The minimum that centres the levels on the group.
      const float centred = (scales[g] * span_unit - search.highs[g] - search.lows[g]) / 2;
      mins[g] = nearest(clamped(centred * to_min + trial.min / steps, 0, kTop));
    }
    search.attempt(scales, mins);
  }
  return search.best();
}

BlockCodes search_around_zero(const float* values) {
  constexpr int kGroups = 16;
  constexpr float kTop = 127;
  constexpr int kLowLevel = -32;
  ScaleSearch<kGroups> search(values, kLowLevel, 31);
  ScaleSearch<kGroups>::PerGroup
      steps;  // signed, so that each group's peak gets the longer side of the levels
  float widest = 0;
  for (int g = 0; g < kGroups; ++g) {
    steps[g] = (search.highs[g] > -search.lows[g] ? search.highs[g] : search.lows[g]) / kLowLevel;
    widest = std::max(widest, std::abs(steps[g]));
  }
  search.scale = f16_at_least(widest / kTop);
  const float to_scale = inverse_or_zero(from_f16(search.scale));
  for (const float trial : kTrialsAroundZero) {
    ScaleSearch<kGroups>::PerGroup scales;
    for (int g = 0; g < kGroups; ++g) {
      scales[g] = std::copysign(nearest(clamped(std::abs(steps[g]) * to_scale + trial, 0, kTop)), steps[g]);
    }
    search.attempt(scales, {});
  }
  return search.best();
}

}  // namespace

BlockCodes fit_with_mins(const float* values, int top_code) {
  return with_wide_vectors([=] { return search_with_mins(values, top_code); });
}

BlockCodes fit_around_zero(const float* values) {
  return with_wide_vectors([=] { return search_around_zero(values); });
}

}  // namespace fovea
