#pragma once

#include "models/common/pixtral_tower.h"
#include "models/gguf/layout.h"

namespace fovea::gguf {

inline constexpr char kPatchMerger[] = "mm.patch_merger.weight";

/// A projector with Pixtral's tower. It needs a writer that calls the next function.
FileLayout pixtral_layout();
void write_pixtral_tower(const GgufWriter& writer, const PixtralTower& model);

}  // namespace fovea::gguf
