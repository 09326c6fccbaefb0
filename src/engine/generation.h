#pragma once

#include <vector>

#include "engine/engine.h"

namespace fovea {

/// Generates `choices` answers to a prompt, of which `planned` is the plan.
std::vector<Completion> generate(Engine& engine, const Prompt& prompt, PlannedPrompt planned, int choices,
                                 const GenerationOptions& options);

}  // namespace fovea
