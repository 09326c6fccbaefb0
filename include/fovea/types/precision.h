#pragma once

#include <cstdint>

namespace fovea {

/// How a CPU multiplies weights that are not stored quantised.
enum class Precision : std::uint8_t {
  exact,  ///< 16-bit integers, closer to float32 than BF16 is
  fast,   ///< 8-bit integers, about as close as Q8_0
};

/// The bits in which a CPU's cache holds each number of a key and of a value: 16 or 8.
struct CacheBits {
  int keys = 16;
  int values = 16;
};

}  // namespace fovea
