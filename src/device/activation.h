#pragma once

#include <cstdint>

namespace fovea {

enum class Activation : std::uint8_t { none, silu, gelu_tanh, gelu_erf, quick_gelu, squared_relu };

}  // namespace fovea
