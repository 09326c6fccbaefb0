#pragma once

#include <string_view>

#include "chat/jinja/syntax.h"

namespace fovea::jinja {

/// `name` stands for the template in error messages.
Block parse(std::string_view source, std::string_view name);

}  // namespace fovea::jinja
