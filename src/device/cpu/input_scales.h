#pragma once

#include <span>
#include <vector>

#include "base/tensor_view.h"
#include "base/thread_pool.h"

namespace fovea::cpu {

/// Powers of two, one for each column of the stacked `parts`, that bring columns of unusual size to the usual
/// one when they divide them. Multiplying the inputs by the same numbers leaves the product as it was.
///
/// An input channel that is a thousand times the others tends to meet weights as much smaller. Rounding would
/// lose both those weights and the channel's neighbours. Empty if no column is unusual.
std::vector<float> find_input_scales(ThreadPool& pool, std::span<const TensorView> parts);

}  // namespace fovea::cpu
