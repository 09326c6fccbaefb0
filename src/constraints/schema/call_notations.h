#pragma once

#include <memory>

#include "chat/argument_notation.h"
#include "constraints/schema/syntax.h"

namespace fovea::schema {

/// The syntax of a tool call's arguments, which are an object. constraints/reply/argument_reader.h reads the
/// same texts back as JSON.
std::unique_ptr<JsonSyntax> syntax_of(ArgumentNotation notation, grammar::GrammarBuilder& builder,
                                      StepBudget& budget);

}  // namespace fovea::schema
