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
  q6_k
};

struct TypeInfo {
  DataType type;
  std::string_view name;
  std::uint32_t gguf_number;
  int block_values;  ///< a row is whole blocks
  int block_bytes;
};

inline constexpr std::array<TypeInfo, 15> kTypes{{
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
}};

constexpr const TypeInfo& info_of(DataType type) {
  return kTypes[static_cast<std::size_t>(type)];
}

constexpr bool is_quantized(DataType type) {
  return info_of(type).block_values > 1;
}

/// `values` must be whole blocks.
constexpr std::size_t stored_bytes(DataType type, std::size_t values) {
  return values / info_of(type).block_values * info_of(type).block_bytes;
}

}  // namespace fovea
