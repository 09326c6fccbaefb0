#pragma once

#include <string>

#include "fovea/types/error.h"

namespace fovea::cli {

/// The error's message, with its remedies named as flags.
std::string in_flags(const Error& error);

}  // namespace fovea::cli
