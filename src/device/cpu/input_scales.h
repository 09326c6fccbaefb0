#pragma once

#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "quant/tensor_view.h"

namespace fovea::cpu {

/// Powers of two, one for each column of the stacked `parts`, that bring unusually small columns to the usual
/// size when they divide them. Multiplying the inputs by the same numbers leaves the matmul as it was.
/// Empty if there is no such column.
///
/// An input channel that is a thousand times the others tends to meet weights as much smaller, and rounding
/// would lose both those weights and the channel's neighbours. Large columns stay as they are: enlarging
/// their inputs makes SmolVLM's error ten times worse.
std::vector<float> find_input_scales(ThreadPool& pool, std::span<const TensorView> parts);

}  // namespace fovea::cpu
