#pragma once

#include "models/gguf/layout.h"

namespace fovea::gguf {

/// A text file's tensors. Each `attn_qkv` that llama.cpp's converter made under --fuse-qkv appears as the
/// `attn_q`, `attn_k` and `attn_v` that it stacks, unless the family's layout has them fused itself.
std::shared_ptr<const Weights> with_qkv_apart(const File& text, const ModelLayout& layout,
                                              const Config& config);

}  // namespace fovea::gguf
