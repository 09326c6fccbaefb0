#pragma once

#include "device/ggml/recorder.h"

namespace fovea::ggml {

/// As Device::rope. The result's nodes are in the order in which back ends fuse them, with a write to the KV
/// cache if that is recorded next.
Tensor rope(GraphRecorder& recorder, const Tensor& x, int head_size, const RopeTables& rotation,
            const Norm* head_norm);

}  // namespace fovea::ggml
