#pragma once

#include "engine/prompt/planner.h"

namespace fovea {

struct ShiftedPrompt {
  PlannedPrompt planned;
  int dropped_messages = 0;
};

/// The chat without enough of its oldest turns to be at most `tokens` long, or else without all that can
/// leave. They leave in steps, so that the chat's next turns start the same way and hit the prefix cache.
/// System messages and the last user message stay; after earlier turns, the last one's earlier rounds
/// of tool calls leave.
ShiftedPrompt shift_to_fit(const LoadedModel& model, const Prompt& prompt, int tokens);

}  // namespace fovea
