#include "nn/attention.h"

namespace fovea {

Qkv Attention::project(Device& device, const Tensor& x, std::span<const float> lora_scales) const {
  const LinearOptions options{{}, lora_scales, &input_norm};
  const Tensor all = device.linear(x, qkv, options);
  if (keys.weight) {
    return {normalised(device, all, query_norm),
            normalised(device, device.linear(x, keys, options), key_norm),
            normalised(device, device.linear(x, values, options), value_norm)};
  }
  const int q_width = heads.query_heads * heads.size;
  const int kv_width = heads.value_heads * heads.size;
  if (all.columns == q_width) return {normalised(device, all, query_norm)};
  const Tensor k = device.columns(all, q_width, kv_width);
  const Tensor v = values_are_keys ? k : device.columns(all, q_width + kv_width, kv_width);
  return {normalised(device, device.columns(all, 0, q_width), query_norm), normalised(device, k, key_norm),
          normalised(device, v, value_norm),
          is_gated ? device.columns(all, all.columns - q_width, q_width) : Tensor{}};
}

Tensor Attention::add_output(Device& device, const Tensor& x, const Tensor& attended,
                             std::span<const float> lora_scales) const {
  // Without a norm in between, the residual is fused into the matmul.
  if (!output_norm) return device.linear(attended, output, {x, lora_scales});
  return device.add(x, device.norm(device.linear(attended, output, {{}, lora_scales}), *output_norm));
}

}  // namespace fovea
