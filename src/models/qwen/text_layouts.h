#pragma once

// The GGUF text files of the decoders with experts or delta-nets.

#include "models/gguf/layout.h"

namespace fovea::qwen {

/// Qwen3-VL's with experts.
gguf::FileLayout sparse_text_layout();

gguf::FileLayout hybrid_text_layout(bool has_experts);

/// For ModelLayout::stacked_matrices.
std::vector<gguf::StackedMatrix> hybrid_stacked_matrices(const Config& config, int layer,
                                                         std::string_view name);

}  // namespace fovea::qwen
