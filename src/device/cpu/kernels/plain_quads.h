#pragma once

#include <cstring>

#include "device/cpu/block_layout.h"
#include "device/cpu/kernels.h"
#include "device/cpu/kernels/vector_of.h"

namespace fovea::cpu {

/// What quant_matmul.h asks for, with 32-bit sums, for vectors of any width. `Isa` has add_pairs.
template <typename Isa, typename IntVector, typename FloatVector>
struct PlainQuads {
  static constexpr bool kNarrowSums = false;
  static constexpr Int8Sums kInt8Sums = Int8Sums::wide;
  static constexpr int kInt8Offset = 128;

  static IntVector add_quads(IntVector sum, IntVector codes, IntVector inputs) {
    using Shorts = VectorOf<std::int16_t, IntVector>;
    using Unsigned = VectorOf<std::uint16_t, IntVector>;
    const auto even = reinterpret_cast<Shorts>(reinterpret_cast<Unsigned>(inputs) << 8) >> 8;
    const auto odd = reinterpret_cast<Shorts>(inputs) >> 8;
    sum = Isa::add_pairs(sum, codes & 0x00FF00FF, reinterpret_cast<IntVector>(even));
    return Isa::add_pairs(sum, codes >> 8 & 0x00FF00FF, reinterpret_cast<IntVector>(odd));
  }

  static IntVector add_int8(IntVector sum, IntVector inputs, IntVector weights) {
    return Isa::add_quads(sum, inputs, weights);
  }

  static IntVector quads(IntVector codes, IntVector inputs) {
    return Isa::add_quads(IntVector{}, codes, inputs);
  }
  static IntVector spread(IntVector lanes) { return lanes << 24 >> 24; }
  static IntVector scaled(IntVector sum, IntVector scales) { return sum * scales; }

  static IntVector levels(IntVector codes, const LevelTable& table) {
    std::uint8_t bytes[sizeof(codes)];
    std::memcpy(bytes, &codes, sizeof(codes));
    for (std::uint8_t& byte : bytes) byte = table[byte];
    std::memcpy(&codes, bytes, sizeof(codes));
    return codes;
  }

  static FloatVector halves(const std::byte* from) {
    std::uint16_t bits[sizeof(FloatVector) / sizeof(float)];
    std::memcpy(bits, from, sizeof(bits));
    FloatVector values{};
    for (std::size_t i = 0; i < std::size(bits); ++i) values[i] = from_f16(bits[i]);
    return values;
  }
};

}  // namespace fovea::cpu
