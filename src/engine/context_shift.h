#pragma once

#include "engine/planner.h"

namespace fovea {

struct ShiftedPrompt {
  PlannedPrompt planned;
  int dropped_messages = 0;
};

/// The chat without as few of its oldest turns as leave it at most `rows` long, or else without all that can
/// leave. System messages and the last user message stay; after earlier turns, the last one's earlier rounds
/// of tool calls leave.
ShiftedPrompt shift_to_fit(const LoadedModel& model, const Prompt& prompt, int rows);

}  // namespace fovea
