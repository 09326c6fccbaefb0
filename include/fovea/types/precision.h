#pragma once

#include <cstdint>

namespace fovea {

/// The number type of a CPU's matmuls on unquantised weights.
enum class Precision : std::uint8_t {
  exact,  ///< int16, closer to float32 than BF16 is
  fast,   ///< int8, about as close as Q8_0
};

/// The number type of a CPU's KV cache: 16 for int16, or 8 for int8.
struct CacheBits {
  int keys = 16;
  int values = 16;
};

}  // namespace fovea
