#pragma once

#include "device/ggml/recorder.h"

namespace fovea::ggml {

/// Uploads the tiles' bytes, and normalises them on the device. `pool` puts them in the patches' order.
Tensor patchify(GraphRecorder& recorder, ThreadPool& pool, std::span<const Tile* const> tiles,
                const Patching& patching);

}  // namespace fovea::ggml
