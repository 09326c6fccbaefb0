#pragma once

#include <functional>
#include <string>

#include "fovea/documents/loop_guard.h"
#include "fovea/types/generation.h"

namespace fovea::documents {

using TokenBytes = std::function<std::string(TokenId)>;

/// The sampling settings for another attempt, after `last` led to `loop`.
Sampling sampling_after_loop(const Loop& loop, Sampling last, const TokenBytes& bytes_of);

}  // namespace fovea::documents
