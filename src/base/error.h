#pragma once

#include <fmt/core.h>

#include <stop_token>
#include <utility>

#include "fovea/types/error.h"

namespace fovea {

/// Throws an Error. The message is one line that names the cause and, if one helps, the setting to change.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Cancelled();
}

}  // namespace fovea
