#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstddef>
#include <ctime>

// The limits that a ChildProcess puts on itself. Such a program links nothing of fovea's, so all is inline.

namespace fovea {

/// The exit status of a child that has run out of memory.
inline constexpr int kOutOfMemoryStatus = 3;

/// A lower hard limit stays.
inline void set_resource_limit(decltype(RLIMIT_AS) resource, rlim_t value, bool is_final) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(value, limit.rlim_max);
  if (is_final) limit.rlim_max = limit.rlim_cur;
  setrlimit(resource, &limit);
}

/// The process also leaves no core file.
inline void limit_address_space(std::size_t bytes) {
  set_resource_limit(RLIMIT_CORE, 0, true);
  set_resource_limit(RLIMIT_AS, bytes, true);
}

/// Counted from now. Each call replaces the last.
inline void limit_processor_time(long seconds) {
  // Two extra seconds let fovea's own timeout fire first, which reports the right cause.
  set_resource_limit(RLIMIT_CPU, std::clock() / CLOCKS_PER_SEC + seconds + 2, false);
}

}  // namespace fovea
