#pragma once

#include <string_view>

#include "chat/jinja/value.h"

namespace fovea::jinja {

/// As Python's json.loads, with every string and key literal. Size and nesting are bounded.
/// `what` names the text in error messages.
Value from_json(std::string_view json, std::string_view what);

}  // namespace fovea::jinja
