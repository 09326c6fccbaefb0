#pragma once

#include <nlohmann/json.hpp>

#include "fovea/fovea.h"

namespace fovea::parity {

/// The SHA-256 of each tile of the prompt's images, and of each sampled frame of its videos.
std::vector<std::string> tile_digests(const Preprocessor& preprocessor, const Prompt& prompt);

/// Width, height, tiles and image tokens; only the first two if the size is refused.
std::vector<int> plan(const Preprocessor& preprocessor, Size size);

/// The image tokens of a black picture, and the box that it covers in each tile; null if it is refused.
nlohmann::json measure_black_picture(const Preprocessor& preprocessor, Size size, const ImageBudget& budget);

}  // namespace fovea::parity
