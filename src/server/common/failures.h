#pragma once

#include <functional>

#include "server/common/call.h"
#include "server/common/request/prompt_reader.h"

namespace fovea::server {

/// Runs `work` on a prompt. If the model finds fault with it, that becomes a 400 that names the field.
void blaming(const NamedPrompt& prompt, const std::function<void()>& work);

/// Throws the 400 for a prompt of `tokens`, which the context cannot hold.
[[noreturn]] void refuse_as_too_long(const std::string& field, int tokens);

/// Runs a route and answers whatever it throws.
void answer_failures(Call& call, const std::function<void()>& route);

}  // namespace fovea::server
