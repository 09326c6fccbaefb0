#pragma once

#include <optional>

#include "device/device.h"

namespace fovea {

/// `k` has as many heads as `v`, but RoPE makes more of them if the key heads outnumber the value heads.
struct Qkv {
  Tensor q;
  Tensor k;
  Tensor v;
  Tensor gate;  ///< if the attention is gated
};

/// The weights of a pre-norm attention sublayer, in a vision tower or a decoder.
struct Attention {
  HeadShape heads;
  Norm input_norm;
  /// All query heads, then key heads, then value heads. A layer that reads another's KV cache has only
  /// queries.
  Linear qkv;
  /// If these are set, `qkv` has only queries too. Matmuls that clamp to different bounds cannot be fused.
  Linear keys;
  Linear values;
  std::optional<Norm> query_norm;  ///< for each head
  std::optional<Norm> key_norm;
  std::optional<Norm> value_norm;
  bool values_are_keys = false;  ///< `qkv` has no value heads: values are the keys before their norm
  bool is_gated = false;  ///< `qkv` ends with a gate for each query channel, whose sigmoid scales the result
  Tensor sinks;           ///< optional
  /// In a decoder, the sliding window in tokens. In a tower, a patch attends only within its square of this
  /// many patches on a side. 0 means no window.
  int window = 0;
  Linear output;
  std::optional<Norm> output_norm;  ///< before the residual is added

  /// Queries and keys are rotated too, if there is a `rotation`.
  Qkv project(Device& device, const Tensor& x, LoraScales lora_scales = {},
              const RopeTables& rotation = {}) const;

  /// Projects the attention's result and adds it to the residual stream `x`.
  Tensor add_output(Device& device, const Tensor& x, const Tensor& attended,
                    LoraScales lora_scales = {}) const;
};

inline Tensor normalised(Device& device, const Tensor& x, const std::optional<Norm>& norm) {
  return norm ? device.norm(x, *norm) : x;
}

}  // namespace fovea
