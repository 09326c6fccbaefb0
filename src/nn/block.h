#pragma once

#include <optional>
#include <span>

#include "device/device.h"

namespace fovea {

/// The weights of one pre-norm transformer block, in a tower or a decoder.
struct Block {
  Norm attention_norm;
  Linear qkv;                     ///< all query heads, then key heads, then value heads
  std::optional<Norm> head_norm;  ///< for each head of the queries and keys
  Tensor sinks;                   ///< optional
  int window = 0;                 ///< in a decoder, a row sees only this many up to itself; 0 for all
  Linear attention_output;
  Norm mlp_norm;
  Mlp mlp;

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

/// The part of a block before attention.
inline Qkv start_block(Device& device, const Block& block, const HeadShape& heads, const Tensor& x,
                       std::span<const float> adapter_scales = {}) {
  const Tensor qkv = device.linear(device.norm(x, block.attention_norm), block.qkv, {{}, adapter_scales});
  const int queries = heads.query_heads * heads.size;
  const int values = heads.value_heads * heads.size;
  const auto normalised = [&](const Tensor& y) {
    return block.head_norm ? device.norm(y, *block.head_norm) : y;
  };
  return {normalised(device.columns(qkv, 0, queries)), normalised(device.columns(qkv, queries, values)),
          device.columns(qkv, queries + values, values)};
}

/// The part of a block after attention.
inline Tensor finish_block(Device& device, const Block& block, const Tensor& x, const Tensor& attended,
                           std::span<const float> adapter_scales = {}) {
  const Tensor mixed = device.linear(attended, block.attention_output, {x, adapter_scales});
  return device.mlp(device.norm(mixed, block.mlp_norm), block.mlp, {mixed, adapter_scales});
}

}  // namespace fovea
