#pragma once

#include "checkpoint/config.h"
#include "nn/rope.h"

namespace fovea {

/// `rope_scaling`, or `rope_parameters` as transformers 5 saves them, or their `section` if there is one.
Config rope_scaling(const Config& config, std::string_view section = {});

/// `rope_theta` from either place.
double read_rope_theta(const Config& config, const Config& scaling);

/// "default" if none is named.
std::string read_rope_type(const Config& scaling);

/// Plain, linearly scaled, Llama 3 or LongRoPE RoPE over some or all of a head.
Rope read_rope(const Config& config, const Config& scaling, int head_size, int context);

}  // namespace fovea
