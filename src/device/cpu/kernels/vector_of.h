#pragma once

#include <cstddef>

namespace fovea::cpu {

// Through a class, because GCC drops a size that depends on a template from a plain alias.
template <typename Lane, std::size_t kBytes>
struct SizedVector {
  using Type [[gnu::vector_size(kBytes)]] = Lane;
};

/// As wide as `Other`, in lanes of another type.
template <typename Lane, typename Other>
using VectorOf = typename SizedVector<Lane, sizeof(Other)>::Type;

/// a * b + c, fused if the instruction set provides that.
template <typename Isa, typename Floats>
[[gnu::always_inline]] inline Floats multiply_add(Floats a, Floats b, Floats c) {
  if constexpr (requires { Isa::multiply_add(a, b, c); }) return Isa::multiply_add(a, b, c);
  return a * b + c;
}

}  // namespace fovea::cpu
