#pragma once

#include "engine/engine.h"

namespace fovea {

/// Answers two short prompts, one with a picture. A GPU's back end loads or compiles each kernel at its first
/// use, which would otherwise delay the first request. They enter neither the caches nor the statistics.
void warm_up(Engine& engine);

/// A CPU has nothing to load, and a software driver would take minutes.
bool gains_from_warm_up(const LoadedModel& model);

}  // namespace fovea
