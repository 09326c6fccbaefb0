#pragma once

#include "device/device.h"

namespace fovea {

/// The weights of one pre-norm transformer block, in a tower or a decoder.
struct Block {
  Norm attention_norm;
  Linear qkv;  ///< all query heads, then key heads, then value heads
  Linear attention_output;
  Norm mlp_norm;
  Mlp mlp;

  /// Weights used after attention, and so multiply-adds for each row.
  double elements_after_attention() const { return attention_output.weight.elements() + mlp.elements(); }
  double elements() const { return qkv.weight.elements() + elements_after_attention(); }
};

struct Qkv {
  Tensor q;
  Tensor k;
  Tensor v;
};

/// The part of a block before attention.
inline Qkv start_block(Device& device, const Block& block, const HeadShape& heads, const Tensor& x) {
  const Tensor qkv = device.linear(device.norm(x, block.attention_norm), block.qkv, {});
  const int queries = heads.query_heads * heads.size;
  const int values = heads.value_heads * heads.size;
  return {device.columns(qkv, 0, queries), device.columns(qkv, queries, values),
          device.columns(qkv, queries + values, values)};
}

/// The part of a block after attention.
inline Tensor finish_block(Device& device, const Block& block, const Tensor& x, const Tensor& attended) {
  const Tensor mixed = device.linear(attended, block.attention_output, x);
  return device.mlp(device.norm(mixed, block.mlp_norm), block.mlp, mixed);
}

}  // namespace fovea
