#pragma once

#include <string>
#include <string_view>

#include "hub/model_source.h"

// A GGUF pair as JSON, without its weights. A change to that gets past the header's checks.

namespace fovea::fuzz {

/// The pair that converting a folder would give.
std::string describe_as_pair(const std::filesystem::path& folder);

/// Writes the files, with zeros for weights. Fails if the description is not one.
GgufPaths write_described_pair(std::string_view description);

}  // namespace fovea::fuzz
