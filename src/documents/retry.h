#pragma once

#include <functional>
#include <string>

#include "documents/markup/loop_guard.h"
#include "fovea/types/generation.h"

namespace fovea::documents {

using TokenBytes = std::function<std::string(TokenId)>;

/// How to draw tokens next, after `last` led into `loop`.
Sampling way_around(const Loop& loop, Sampling last, const TokenBytes& bytes_of);

}  // namespace fovea::documents
