#pragma once

#include "base/reasoning_markers.h"
#include "chat/call_syntax.h"

namespace fovea {

/// How a template expects the model to write its answers.
struct ReplyForm {
  CallSyntax calls = generic_call_syntax();
  const ReasoningMarkers* reasoning = nullptr;  ///< null unless the template thinks
  bool is_thinking_off = false;                 ///< the prompt asks for an answer without reasoning
};

}  // namespace fovea
