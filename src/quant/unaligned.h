#pragma once

#include <cstring>

namespace fovea {

template <typename T>
T read_unaligned(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}

}  // namespace fovea
