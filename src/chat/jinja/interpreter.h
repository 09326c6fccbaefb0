#pragma once

#include <string_view>

#include "chat/jinja/evaluator.h"
#include "chat/jinja/syntax.h"

namespace fovea::jinja {

/// `name` stands for the template in error messages.
PromptText render(const Block& program, Variables variables, std::string_view name);

}  // namespace fovea::jinja
