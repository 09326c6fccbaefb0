#pragma once

#include <nlohmann/json.hpp>

#include "fovea/fovea.h"

namespace fovea::parity {

/// A Clip of tools/comparison/records.py.
Video read_clip(const nlohmann::json& clip, const nlohmann::json& picture_files);

/// For each of the prompt's videos, the frames that the model takes.
std::vector<std::vector<int>> sampled_frames(const Model& model, const Prompt& prompt);

/// One of a record's `clip_plans`, from its first six numbers. No default budget of tokens applies.
nlohmann::json plan_clip(const Preprocessor& preprocessor, nlohmann::json numbers);

}  // namespace fovea::parity
