#pragma once

#include <string>

#include "server/remedies.h"

namespace fovea::cli {

/// The error's message, with its remedies named as flags.
inline std::string in_flags(const Error& error) {
  return error.message(server::as_flag);
}

}  // namespace fovea::cli
