#pragma once

#include "checkpoint/weights.h"

namespace fovea {

/// Checkpoints store experts in four ways: one by one, stacked, with the gate and up matrices fused, and
/// fused and transposed. This shows them all as `experts.gate_proj`, `experts.up_proj` and
/// `experts.down_proj`, each of [experts, outputs, inputs].
std::shared_ptr<const Weights> with_stacked_experts(std::shared_ptr<const Weights> stored);

/// A copy of what Weights::get_stack gave for this name and shape, in the form that Weights::get gives.
TensorView joined_stack(const std::string& name, const std::vector<TensorView>& parts, const Shape& shape);

}  // namespace fovea
