#pragma once

#include <optional>

#include "constraints/reply/shape.h"

namespace fovea::reply {

/// All that an answer of this shape may be, markers included. Nothing if it is free.
std::optional<Grammar> grammar_of(const ReplyShape& shape);

/// Of those answers, the ones that open reasoning. The shape must allow that.
Grammar grammar_with_reasoning(const ReplyShape& shape);

/// The ones that have calls and no text. The shape must have tools.
Grammar grammar_with_calls(const ReplyShape& shape);

}  // namespace fovea::reply
