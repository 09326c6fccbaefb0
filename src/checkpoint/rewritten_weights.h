#pragma once

#include <functional>
#include <span>

#include "checkpoint/weights.h"

namespace fovea {

/// Shows the tensors whose names end alike in another form.
struct TensorRewrite {
  std::string ending;
  Shape shape;  ///< as stored
  std::function<TensorView(const TensorView&)> apply;
  std::string new_ending;  ///< this and the next are empty if they stay
  Shape new_shape;
};

/// A tensor is rewritten whenever it is asked for.
std::shared_ptr<const Weights> with_rewrites(std::shared_ptr<const Weights> stored,
                                             std::vector<TensorRewrite> rewrites);

/// Row or column i of the result is the stored one sources[i]. Both release the file pages behind `values`,
/// which must not be quantised.
TensorView reordered_rows(const TensorView& values, std::span<const int> sources);
TensorView reordered_columns(const TensorView& values, std::span<const int> sources);

/// A matrix of floats, `width` wide, to whose column target(i) the stored column i is added. A negative
/// target leaves it out.
TensorView summed_columns(const TensorView& values, int width, const std::function<int(int)>& target);

}  // namespace fovea
