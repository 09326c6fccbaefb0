#pragma once

#include "checkpoint/config.h"
#include "nn/rotary.h"

namespace fovea {

/// Plain or LongRoPE rotary over some or all of a head, from `rope_theta`, `partial_rotary_factor` and
/// `rope_scaling`, or from `rope_parameters` as transformers 5 saves them.
Rotary read_rotary(const Config& config, int head_size, int context);

}  // namespace fovea
