#pragma once

#include <span>

namespace fovea {

/// log(sum of e^value), within 1e-5, on the host's widest vectors. `values` is finite and not empty.
double log_sum_exp(std::span<const float> values);

}  // namespace fovea
