#pragma once

#include "engine/engine.h"

namespace fovea {

/// As Model::hidden_states.
Rows hidden_states(Engine& engine, PlannedPrompt planned, Pooling pooling, const GenerationOptions& options);

}  // namespace fovea
