#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "image/resample.h"

namespace fovea {

/// Weights are fixed-point numbers with this many fraction bits, as in Pillow.
constexpr int kWeightBits = 22;

/// The run of input positions that one output position is a weighted sum of.
struct Taps {
  int first = 0;
  std::span<const std::int32_t> weights;
};

/// The taps of every output position along one axis.
class FilterTaps {
 public:
  FilterTaps(int inputs, int outputs, Filter filter);

  Taps operator[](int output) const {
    const TapRange& run = runs_[output];
    return {run.first, std::span(weights_).subspan(run.offset, run.count)};
  }

 private:
  struct TapRange {
    int first;
    int count;
    std::size_t offset;  ///< into weights_
  };

  std::vector<TapRange> runs_;
  std::vector<std::int32_t> weights_;
};

}  // namespace fovea
