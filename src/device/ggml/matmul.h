#pragma once

#include "device/ggml/recorder.h"

namespace fovea::ggml {

/// Quantised parts go up as they are, and the others as F16.
Matrix pack_matrix(Backend& backend, Heap& heap, ThreadPool& pool, std::span<const TensorView> parts);

/// Its rows, perhaps followed by padding. Absent if its parts are not all stored alike.
Tensor single_tensor(const Matrix& matrix);

Tensor linear(GraphRecorder& recorder, const Tensor& x, const Linear& layer, const LinearOptions& options);
/// The same with a result for each run of outputs that are stored alike, which saves joining them.
std::vector<Tensor> linear_by_type(GraphRecorder& recorder, const Tensor& x, const Linear& layer,
                                   LoraScales lora_scales);
Tensor mlp(GraphRecorder& recorder, const Tensor& x, const Mlp& layers, const LinearOptions& options);

}  // namespace fovea::ggml
