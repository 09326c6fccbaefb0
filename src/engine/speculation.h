#pragma once

#include <memory>

#include "engine/drafter.h"
#include "engine/planner.h"

namespace fovea {

/// Null if the request does not speculate. A GPU never does, since its bits depend on the batch.
std::shared_ptr<const DraftSources> draft_sources(const LoadedModel& model, const PlannedPrompt& prompt,
                                                  const GenerationOptions& options);

/// How many drafts may follow the last row of `prompt` in its pass.
int room_for_drafts(const LoadedModel& model, const PlannedPrompt& prompt);

}  // namespace fovea
