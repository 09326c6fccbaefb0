#pragma once

#include <string>

#include "cli/help/outline.h"

namespace fovea::cli {

/// fovea(1), in roff.
std::string manual_page(const Outline& program);

}  // namespace fovea::cli
