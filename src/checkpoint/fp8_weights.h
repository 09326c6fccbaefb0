#pragma once

#include "checkpoint/fp8_format.h"
#include "checkpoint/weights.h"

namespace fovea {

/// As open_safetensors, with each FP8 matrix shown as F32: its codes times its scales, which are
/// NAME_scale_inv or NAME_scale. The scales themselves are hidden, and so are those of activations, which
/// stay unquantised.
std::unique_ptr<Weights> open_fp8_safetensors(const std::filesystem::path& folder, Fp8Format format,
                                              const FileStore& files = {});

}  // namespace fovea
