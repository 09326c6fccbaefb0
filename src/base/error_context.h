#pragma once

#include <string>

#include "base/error.h"

namespace fovea {

/// Returns what `work` returns, and puts `name` before any error that lacks it. Cancelled passes unchanged.
auto naming_errors(const std::string& name, const auto& work) {
  try {
    return work();
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    if (error.cause().starts_with(name + ": ")) throw;
    fail_in(name, error);
  }
}

}  // namespace fovea
