#pragma once

#include <vector>

#include "engine/prompt/planner.h"

namespace fovea {

/// A recurrent model can resume only at a snapshot. These are the numbers of tokens, in ascending order,
/// after which a later prompt is likely to diverge from this one: its first message, which is usually the
/// system's, each image or clip, and the start of its last two messages. The last is the answer, whose
/// reasoning a template may later drop.
std::vector<int> snapshot_points(const PlannedPrompt& prompt, TokenId message_start);

}  // namespace fovea
