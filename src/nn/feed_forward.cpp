#include "nn/feed_forward.h"

namespace fovea {
namespace {

/// Experts on the host cost one transfer each way. The residual stays where it is.
Tensor forward_experts(Device& device, const MixtureOfExperts& moe, const Tensor& input, const Tensor& scores,
                       const Tensor& residual) {
  if (!moe.run_on_host) return device.experts(input, scores, moe.experts, residual);
  const auto [input_rows, score_rows] = device.read_both(input, scores);
  const Tensor y = device.upload(view_of(moe.run_on_host(input_rows, score_rows)));
  return residual ? device.add(residual, y) : y;
}

/// `residual` is optional.
Tensor forward_mixture(Device& device, const FeedForward& layer, const MixtureOfExperts& moe, const Tensor& x,
                       Tensor residual, LoraScales scales) {
  if (const auto& norms = moe.norms) {
    const Tensor scores = device.linear(x, moe.router, {{}, scales, &norms->router_input});
    const Tensor sparse = forward_experts(device, moe, device.norm(x, norms->input), scores, {});
    const Tensor dense =
        device.mlp(x, layer.mlp,
                   {.lora_scales = scales, .input_norm = &layer.input_norm, .is_rms_normalised_next = true});
    const Tensor sum =
        device.add(device.norm(dense, norms->dense_output), device.norm(sparse, norms->output));
    return residual ? device.add(residual, sum) : sum;
  }
  const Tensor input = device.norm(x, layer.input_norm);
  const LinearOptions options{.lora_scales = scales};
  if (layer.mlp.up.weight) {
    const Tensor shared = device.gate(device.mlp(input, layer.mlp, options),
                                      device.linear(input, moe.shared_gate, options), Activation::sigmoid);
    residual = residual ? device.add(residual, shared) : shared;
  }
  return forward_experts(device, moe, input, device.linear(input, moe.router, options), residual);
}

}  // namespace

Tensor FeedForward::forward(Device& device, const Tensor& x, LoraScales lora_scales) const {
  // Without a norm in between, the residual is fused into the last matmul.
  const Tensor residual = output_norm ? Tensor{} : x;
  const bool has_rms_norm = output_norm && output_norm->kind == Norm::Kind::rms;
  Tensor y = moe ? forward_mixture(device, *this, *moe, x, residual, lora_scales)
                 : device.mlp(x, mlp, {residual, lora_scales, &input_norm, has_rms_norm});
  return output_norm ? device.add(x, device.norm(y, *output_norm)) : y;
}

}  // namespace fovea
