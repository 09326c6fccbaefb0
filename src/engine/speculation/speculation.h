#pragma once

#include <memory>

#include "engine/prompt/planner.h"
#include "engine/speculation/drafter.h"

namespace fovea {

/// Null if the request does not speculate.
/// The last `generated` tokens of `prompt` are an answer's, and are left out.
std::shared_ptr<const DraftSources> draft_sources(const LoadedModel& model, const PlannedPrompt& prompt,
                                                  int generated, const GenerationOptions& options);

/// How many drafts may follow the last token of `prompt` in a batch of this many sequences.
int room_for_drafts(const LoadedModel& model, const PlannedPrompt& prompt, int batch_size);

/// How many of these drafts a pass takes. On a GPU each number makes another graph, so there are only a few.
int usable_drafts(const LoadedModel& model, int drafts);

}  // namespace fovea
