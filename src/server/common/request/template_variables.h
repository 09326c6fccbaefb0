#pragma once

#include <optional>
#include <string>

#include "server/common/field.h"

namespace fovea::server {

/// What a request asks of a thinking model. Only a chat template can act on it.
struct Thinking {
  std::optional<bool> is_on;
  std::optional<std::string> effort;
  std::optional<int> budget;  ///< in tokens
};

/// OpenAI's effort, of which `none` turns thinking off.
Thinking read_effort(const Field& effort);

/// For Prompt::template_variables. `thinking` replaces the server's `defaults` of the same name, and the
/// body's chat_template_kwargs replace both.
std::string template_variables_of(const Field& body, const Thinking& thinking, const std::string& defaults);

}  // namespace fovea::server
