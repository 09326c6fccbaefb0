#pragma once

#include <string>
#include <string_view>

#include "fovea/model.h"

namespace fovea::server {

/// How many of the answer's first tokens wrote its reasoning, the markers and the white space after them.
int reasoning_tokens(const Completion& answer, const Model& model);

/// What a reply repeats of the assistant's message that it continues.
struct Echo {
  std::string reasoning;
  std::string text;
};

/// Leaves out the markup of reasoning, and a call, which the answer has whole. `answer` must have ended or
/// have something to show.
Echo echo_of(std::string_view prefill, const Completion& answer, bool separates_reasoning);

}  // namespace fovea::server
