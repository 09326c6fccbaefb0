#include "nn/attention.h"

namespace fovea {

Qkv Attention::project(Device& device, const Tensor& x, std::span<const float> lora_scales) const {
  const Tensor all = device.linear(x, qkv, {{}, lora_scales, &input_norm});
  const int queries = heads.query_heads * heads.size;
  const int values = heads.value_heads * heads.size;
  if (all.columns == queries) return {normalised(device, all, query_norm)};
  const Tensor keys = device.columns(all, queries, values);
  return {
      normalised(device, device.columns(all, 0, queries), query_norm), normalised(device, keys, key_norm),
      normalised(device, values_are_keys ? keys : device.columns(all, queries + values, values), value_norm),
      is_gated ? device.columns(all, all.columns - queries, queries) : Tensor{}};
}

Tensor Attention::add_output(Device& device, const Tensor& x, const Tensor& attended,
                             std::span<const float> lora_scales) const {
  // Without a norm in between, the residual is fused into the matmul.
  if (!output_norm) return device.linear(attended, output, {x, lora_scales});
  return device.add(x, device.norm(device.linear(attended, output, {{}, lora_scales}), *output_norm));
}

}  // namespace fovea
