#pragma once

#include "device/ggml/recorder.h"

namespace fovea::ggml {

/// As Device::top_k.
Tensor top_k(GraphRecorder& recorder, const Tensor& x, int count);

}  // namespace fovea::ggml
