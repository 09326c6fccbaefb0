#pragma once

#include <cstring>
#include <map>
#include <random>

#include "quant/tensor_view.h"

namespace fovea::test {

/// Gives a block a small scale with so few bits that a CPU's widening does not round it.
inline void set_codebook_scale(DataType type, unsigned random, std::byte* block) {
  const auto half = static_cast<std::uint16_t>((random & 0x83F8) | 0x100);
  if (type == DataType::mxfp4) {
    block[0] = static_cast<std::byte>(108 + random % 10);
  } else if (type == DataType::iq1_m) {
    for (int i = 0; i < 4; ++i)
      block[49 + 2 * i] = (block[49 + 2 * i] & std::byte{15}) | static_cast<std::byte>(half >> 4 * i << 4);
  } else {
    std::memcpy(block, &half, sizeof(half));
  }
}

/// Random bytes, or all `fill`, apart from the blocks' scales, which are small and of either sign.
inline TensorView random_blocks(DataType type, int rows, int columns, int fill = -1) {
  const std::map<DataType, std::vector<int>> unusual_places{
      {DataType::q4_1, {0, 2}}, {DataType::q5_1, {0, 2}}, {DataType::q2_k, {80, 82}}, {DataType::q3_k, {108}},
      {DataType::q4_k, {0, 2}}, {DataType::q5_k, {0, 2}}, {DataType::q6_k, {208}}};
  const std::vector<int> places = unusual_places.contains(type) ? unusual_places.at(type) : std::vector{0};
  std::minstd_rand random(rows);
  std::vector<std::byte> bytes(stored_bytes(type, columns) * rows);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(fill < 0 ? random() >> 8 : fill);
  for (std::size_t block = 0; block < bytes.size(); block += info_of(type).block_bytes) {
    if (has_codebook(type)) {
      set_codebook_scale(type, static_cast<unsigned>(random() >> 8), &bytes[block]);
      continue;
    }
    for (const int place : places) {
      const auto scale = static_cast<std::uint16_t>(random() >> 8 & 0x87FF);  // subnormal half of the time
      std::memcpy(&bytes[block + place], &scale, sizeof(scale));
    }
  }
  return TensorView::owning(std::move(bytes), type, rows, columns);
}

}  // namespace fovea::test
