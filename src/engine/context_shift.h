#pragma once

#include <optional>
#include <span>

#include "engine/planner.h"

namespace fovea {

struct ShiftedPrompt {
  PlannedPrompt planned;
  int dropped_messages = 0;
};

/// The chat without as few of its oldest turns as leave it at most `rows` long, or nothing if that cannot be.
/// System messages and the last user message stay; after earlier turns, the last one's earlier rounds of tool
/// calls leave.
std::optional<ShiftedPrompt> shift_to_fit(const LoadedModel& model, const Prompt& prompt, int rows);

}  // namespace fovea
