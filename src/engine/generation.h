#pragma once

#include <vector>

#include "engine/engine.h"

namespace fovea {

/// Answers a prompt `choices` times, token by token.
std::vector<Completion> generate(Engine& engine, const Prompt& prompt, int choices,
                                 const GenerationOptions& options);

}  // namespace fovea
