#pragma once

#include <cstdint>

namespace fovea {

/// An index into a model's vocabulary.
using TokenId = std::int32_t;

}  // namespace fovea
