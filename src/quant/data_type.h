#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace fovea {

/// How a tensor's numbers are stored. The quantised types are GGUF's.
enum class DataType : std::uint8_t {
  f32,
  f16,
  bf16,
  q8_0,
  q4_0,
  q4_1,
  q5_0,
  q5_1,
  iq4_nl,
  iq4_xs,
  q2_k,
  q3_k,
  q4_k,
  q5_k,
  q6_k,
  iq1_s,
  iq1_m,
  iq2_xxs,
  iq2_xs,
  iq2_s,
  iq3_xxs,
  iq3_s,
  mxfp4
};

struct TypeInfo {
  DataType type;
  std::string_view name;
  std::uint32_t gguf_number;
  int block_values;  ///< a row is whole blocks
  int block_bytes;
};

inline constexpr std::array<TypeInfo, 23> kTypes{{
    {DataType::f32, "F32", 0, 1, 4},
    {DataType::f16, "F16", 1, 1, 2},
    {DataType::bf16, "BF16", 30, 1, 2},
    {DataType::q8_0, "Q8_0", 8, 32, 34},
    {DataType::q4_0, "Q4_0", 2, 32, 18},
    {DataType::q4_1, "Q4_1", 3, 32, 20},
    {DataType::q5_0, "Q5_0", 6, 32, 22},
    {DataType::q5_1, "Q5_1", 7, 32, 24},
    {DataType::iq4_nl, "IQ4_NL", 20, 32, 18},
    {DataType::iq4_xs, "IQ4_XS", 23, 256, 136},
    {DataType::q2_k, "Q2_K", 10, 256, 84},
    {DataType::q3_k, "Q3_K", 11, 256, 110},
    {DataType::q4_k, "Q4_K", 12, 256, 144},
    {DataType::q5_k, "Q5_K", 13, 256, 176},
    {DataType::q6_k, "Q6_K", 14, 256, 210},
    {DataType::iq1_s, "IQ1_S", 19, 256, 50},
    {DataType::iq1_m, "IQ1_M", 29, 256, 56},
    {DataType::iq2_xxs, "IQ2_XXS", 16, 256, 66},
    {DataType::iq2_xs, "IQ2_XS", 17, 256, 74},
    {DataType::iq2_s, "IQ2_S", 22, 256, 82},
    {DataType::iq3_xxs, "IQ3_XXS", 18, 256, 98},
    {DataType::iq3_s, "IQ3_S", 21, 256, 110},
    {DataType::mxfp4, "MXFP4", 39, 32, 17},
}};

constexpr const TypeInfo& info_of(DataType type) {
  return kTypes[static_cast<std::size_t>(type)];
}

constexpr bool is_quantized(DataType type) {
  return info_of(type).block_values > 1;
}

/// The types of codebook_blocks.h.
constexpr bool has_codebook(DataType type) {
  return type >= DataType::iq1_s;
}

/// `values` must be whole blocks.
constexpr std::size_t stored_bytes(DataType type, std::size_t values) {
  return values / info_of(type).block_values * info_of(type).block_bytes;
}

}  // namespace fovea
