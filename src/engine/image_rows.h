#pragma once

#include <vector>

#include "engine/planner.h"
#include "engine/tile_cache.h"

namespace fovea {

/// Decodes, tiles, encodes and assembles the prompt's images that have rows at or after `first_row`.
/// `rows` has a tensor for each image; those that are there already are kept.
void encode_images(const LoadedModel& model, TileCache& cache, const PlannedPrompt& prompt, int first_row,
                   const GenerationOptions& options, std::vector<Tensor>& rows);

}  // namespace fovea
