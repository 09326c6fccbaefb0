#pragma once

#include <string>
#include <string_view>

#include "fovea/model.h"

namespace fovea::server {

/// The number of reasoning tokens, with the markers and the white space after them.
int reasoning_tokens(const Completion& answer, const Model& model);

/// The part of a prefilled assistant message that the reply repeats.
struct Echo {
  std::string reasoning;
  std::string text;
};

/// Leaves out the markup of reasoning, and any call, which Completion::tool_calls has in full. `answer` must
/// have ended or have some output.
Echo echo_of(std::string_view prefill, const Completion& answer, bool separates_reasoning);

}  // namespace fovea::server
