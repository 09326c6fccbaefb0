#pragma once

#include <string_view>

#include "base/hash.h"

namespace fovea {

/// Starts a cache key in the namespace of GenerationOptions::cache_salt.
inline Hasher salted_hasher(std::string_view salt) {
  Hasher hasher;
  const std::size_t size = salt.size();
  hasher.add(&size, sizeof size).add(salt);
  return hasher;
}

}  // namespace fovea
