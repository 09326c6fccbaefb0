#pragma once

// Reading the stored types.

#include <bit>

#include "quant/data_type.h"

namespace fovea {

inline float from_f16(std::uint32_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t rest = (bits & 0x7FFFU) << 13;
  if ((bits & 0x7C00U) == 0x7C00U) return std::bit_cast<float>(sign | 0x7F800000U | rest);
  // The product corrects the exponent's bias and normalises subnormal values.
  return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(std::bit_cast<float>(rest) * 0x1p112F));
}

/// Rounds to nearest, ties to even. From 65520 up that is infinity.
inline std::uint16_t to_f16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const auto magnitude = static_cast<std::int32_t>(bits & 0x7FFFFFFFU);
  const std::int32_t normal = (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  // Next to 0.5, floats are as far apart as subnormal halves, so the sum does the rounding.
  const std::int32_t subnormal =
      std::bit_cast<std::int32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000;
  std::int32_t half = magnitude < 0x38800000 ? subnormal : normal;
  if (half > 0x7C00) half = 0x7C00;
  if (magnitude > 0x7F800000) half = 0x7E00;
  return static_cast<std::uint16_t>((bits >> 16 & 0x8000U) | half);
}

/// What the codes of the IQ4 types stand for.
inline constexpr std::array<std::int8_t, 16> kIq4Levels{-127, -104, -83, -65, -49, -35, -22, -10,
                                                        1,    13,   25,  38,  53,  69,  89,  113};

/// One block of a quantised type without a codebook, with its bit fields taken apart. Value i is
/// scale * run_scales[i / 16] * level(codes[i]) - min_scale * run_mins[i / 16],
/// where level(c) is kIq4Levels[c] for the IQ4 types and c - offset for the others.
struct BlockCodes {
  static constexpr int kRun = 16;

  alignas(64) std::array<std::uint8_t, 256> codes;
  std::array<std::int8_t, 16> run_scales;
  std::array<std::int8_t, 16> run_mins;
  std::uint16_t scale;  ///< both F16
  std::uint16_t min_scale;
  int offset;
};

/// Fills as much of `out` as a block of this type has.
void unpack_block(DataType type, const std::byte* block, BlockCodes& out);

/// `count` is whole blocks.
void decode_values(DataType type, const std::byte* in, int count, float* out);

}  // namespace fovea
