#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "fovea/types/error.h"

namespace fovea {

/// Limits on fetching an untrusted URL. They hold after every redirect.
struct FetchOptions {
  std::vector<std::string> allowed_hosts;  ///< if any, only these are fetched from, whatever their addresses
  bool allow_private_addresses = false;
  std::size_t max_bytes = std::size_t{32} << 20;
  std::chrono::seconds timeout{10};
  std::stop_token stop;
  std::function<void(std::size_t)> on_bytes;  ///< with each piece's size, before it is kept; may throw
};

/// The options forbid a host or its address. Nothing was sent to it.
class FetchRefused : public Error {
 public:
  using Error::Error;
};

}  // namespace fovea
