#pragma once

#include "engine/prompt/planner.h"

namespace fovea {

struct ShiftedPrompt {
  PlannedPrompt planned;
  int dropped_messages = 0;
};

/// Drops whole messages until the chat is at most `tokens` long, if it can be. Unlike llama.cpp's context
/// shift, this moves no KV cache: the rest is prefilled again. Earlier turns go first, then the last turn's
/// oldest rounds of tool calls; system messages and the last user message stay. They go in steps, so that the
/// chat's next turns start the same way and hit the prefix cache.
ShiftedPrompt shift_to_fit(const LoadedModel& model, const Prompt& prompt, int tokens);

}  // namespace fovea
