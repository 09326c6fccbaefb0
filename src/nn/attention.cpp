#include "nn/attention.h"

namespace fovea {

Qkv Attention::project(Device& device, const Tensor& x, LoraScales lora_scales,
                       const RopeTables& rotation) const {
  const int q_width = heads.query_heads * heads.size;
  const int kv_width = heads.value_heads * heads.size;
  const bool has_keys = keys.weight || qkv.weight.outputs > q_width;
  std::vector widths{q_width};
  if (has_keys) widths.insert(widths.end(), values_are_keys ? 1 : 2, kv_width);
  if (is_gated) widths.push_back(q_width);
  const std::array layers{&qkv, &keys, &values};
  const std::vector<Tensor> parts = device.split_linear(x, std::span(layers).first(keys.weight ? 3 : 1),
                                                        widths, {{}, lora_scales, &input_norm});

  const auto rotated = [&](const Tensor& part, const std::optional<Norm>& norm) {
    return rotation ? device.rope(part, heads.size, rotation, norm ? &*norm : nullptr)
                    : normalised(device, part, norm);
  };
  Qkv result{.q = rotated(parts[0], query_norm), .gate = is_gated ? parts.back() : Tensor{}};
  if (rotation.query_scales) result.q = device.gate(result.q, rotation.query_scales, Activation::none);
  if (!has_keys) return result;
  result.v = normalised(device, parts[values_are_keys ? 1 : 2], value_norm);
  result.k = rotated(parts[1], key_norm);  // last, so that a GPU can fuse it with the write to the KV cache
  return result;
}

Tensor Attention::add_output(Device& device, const Tensor& x, const Tensor& attended,
                             LoraScales lora_scales) const {
  // Without a norm in between, the residual is fused into the matmul.
  if (!output_norm) return device.linear(attended, output, {x, lora_scales});
  return device.add(x, device.norm(device.linear(attended, output, {{}, lora_scales}), *output_norm));
}

}  // namespace fovea
