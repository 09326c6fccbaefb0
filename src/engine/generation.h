#pragma once

#include "engine/session.h"

namespace fovea {

/// Answers a prompt in `session`, token by token.
Completion generate(const LoadedModel& model, Session& session, const Prompt& prompt,
                    const GenerationOptions& options);

}  // namespace fovea
