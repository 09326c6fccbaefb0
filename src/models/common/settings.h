#pragma once

// Configuration keys that several families spell alike.

#include <array>
#include <string_view>

#include "checkpoint/config.h"
#include "device/ops.h"
#include "image/resample.h"

namespace fovea {

Activation read_activation(const Config& config, std::string_view key, const std::string& fallback);

float read_positive(const Config& config, std::string_view key, double fallback);

/// `rope_theta`, or `rope_parameters.rope_theta` as transformers 5 saves it.
double read_rope_theta(const Config& config);

/// The section that describes rotary scaling, under either of its names, and the type that it gives.
Config rope_scaling(const Config& config);
std::string rope_type(const Config& config);

/// `num_attention_heads`, `num_key_value_heads` and `head_dim`.
HeadShape read_heads(const Config& config, int width, int default_heads);

/// `image_mean` and `image_std` of a preprocessor's configuration; `defaults` gives the rest.
Patching read_patching(const Config& preprocessor, Patching defaults);

Filter read_filter(const Config& preprocessor, Filter fallback);

}  // namespace fovea
