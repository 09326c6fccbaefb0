#pragma once

// The subset of Jinja that chat templates use: lexer.h, then parser.h, then this tree-walking interpreter.
// Unlike other implementations it tracks which bytes came from the caller, and bounds a template's work.

#include <string_view>

#include "chat/jinja/evaluator.h"
#include "chat/jinja/syntax.h"

namespace fovea::jinja {

/// `name` stands for the template in error messages.
PromptText render(const Block& program, Variables variables, std::string_view name);

}  // namespace fovea::jinja
