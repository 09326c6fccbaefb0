#pragma once

#include <optional>
#include <span>

#include "device/device.h"

namespace fovea {

/// The weights of one pre-norm transformer block, in a tower or a decoder.
struct Block {
  Norm attention_norm;
  Linear qkv;                      ///< all query heads, then key heads, then value heads
  std::optional<Norm> query_norm;  ///< for each head
  std::optional<Norm> key_norm;
  Tensor sinks;  ///< optional
  /// In a decoder, a row sees only this many rows up to itself. In a tower, a patch sees only its square of
  /// this many patches on a side. 0 for all.
  int window = 0;
  Linear attention_output;
  std::optional<Norm> attention_output_norm;  ///< before the residual is added
  Norm mlp_norm;
  Mlp mlp;
  std::optional<Norm> mlp_output_norm;

  double elements_after_attention(bool adapted) const {
    return attention_output.elements(adapted) + mlp.elements(adapted);
  }
  double elements(bool adapted = false) const {
    return qkv.elements(adapted) + elements_after_attention(adapted);
  }
};

/// `k` has as many heads as `v`. Rotation makes more of them if the key heads outnumber the value heads.
struct Qkv {
  Tensor q;
  Tensor k;
  Tensor v;
};

inline Tensor normalised(Device& device, const Tensor& x, const std::optional<Norm>& norm) {
  return norm ? device.norm(x, *norm) : x;
}

/// The part of a block before attention.
inline Qkv start_block(Device& device, const Block& block, const HeadShape& heads, const Tensor& x,
                       std::span<const float> adapter_scales = {}) {
  const Tensor qkv = device.linear(x, block.qkv, {{}, adapter_scales, &block.attention_norm});
  const int queries = heads.query_heads * heads.size;
  const int values = heads.value_heads * heads.size;
  return {normalised(device, device.columns(qkv, 0, queries), block.query_norm),
          normalised(device, device.columns(qkv, queries, values), block.key_norm),
          device.columns(qkv, queries + values, values)};
}

/// The part of a block after attention.
inline Tensor finish_block(Device& device, const Block& block, const Tensor& x, const Tensor& attended,
                           std::span<const float> adapter_scales = {}) {
  // Without a norm between them, the product adds the residual itself.
  const auto branch = [&](const Tensor& residual, const std::optional<Norm>& norm, const auto& product) {
    if (!norm) return product(Additions{residual, adapter_scales});
    return device.add(residual, device.norm(product(Additions{{}, adapter_scales}), *norm));
  };
  const Tensor mixed = branch(x, block.attention_output_norm, [&](const Additions& additions) {
    return device.linear(attended, block.attention_output, additions);
  });
  return branch(mixed, block.mlp_output_norm, [&](const Additions& additions) {
    return device.mlp(mixed, block.mlp, {additions.residual, adapter_scales, &block.mlp_norm});
  });
}

}  // namespace fovea
