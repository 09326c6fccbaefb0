#pragma once

#include <span>
#include <string>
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

/// The salt for what was computed with these adapter scales. A model always has as many of them, so no other
/// salt and scales give the same.
inline std::string adapted_salt(std::string_view salt, std::span<const float> scales) {
  std::string adapted(salt);
  for (const std::byte part : std::as_bytes(scales)) adapted += static_cast<char>(part);
  return adapted;
}

}  // namespace fovea
