#pragma once

#include <fmt/core.h>

#include <stop_token>
#include <utility>

#include "fovea/types/error.h"

namespace fovea {

/// Throws an Error. The message is one line that names the cause.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// The same, with the settings that would help. Library messages name no flags: each front end has its own.
template <typename... Args>
[[noreturn]] void fail(std::vector<Remedy> remedies, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...), std::move(remedies));
}

/// Throws `error` again with the name of the file or image that it concerns, keeping its remedies.
[[noreturn]] inline void fail_in(std::string_view name, const Error& error) {
  fail(error.remedies(), "{}: {}", name, error.cause());
}

namespace remedy {

inline Remedy raise(Setting setting) {
  return {Remedy::Change::raise, setting};
}

inline Remedy lower(Setting setting) {
  return {Remedy::Change::lower, setting};
}

inline Remedy set(Setting setting, std::string value = {}) {
  return {Remedy::Change::set, setting, std::move(value)};
}

inline Remedy unset(Setting setting) {
  return {Remedy::Change::unset, setting};
}

inline Remedy use_cpu() {
  return set(Setting::device, "cpu");
}

}  // namespace remedy

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Cancelled();
}

}  // namespace fovea
