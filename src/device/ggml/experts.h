#pragma once

#include "device/ggml/recorder.h"

namespace fovea::ggml {

/// Routes on the device, so the graph does not depend on which experts are chosen. Which of two with equal
/// scores is chosen is up to the back end.
Tensor experts(GraphRecorder& recorder, const Tensor& x, const Tensor& scores, const Experts& layers);

}  // namespace fovea::ggml
