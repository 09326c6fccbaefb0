#pragma once

#include "models/gguf/layout.h"

namespace fovea::gguf {

/// A text file's tensors. Matrices that llama.cpp's converter has stacked appear apart, as older files have
/// them: `attn_qkv` as `attn_q`, `attn_k` and `attn_v`, for one, unless the family's layout has them fused
/// itself.
std::shared_ptr<const Weights> with_matrices_apart(const File& text, const ModelLayout& layout,
                                                   const Config& config);

/// The parts of an `attn_qkv` with these heads.
std::vector<StackedMatrix> qkv_matrices(const HeadShape& heads);

}  // namespace fovea::gguf
