#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "nn/attention.h"
#include "nn/batch.h"

namespace fovea {

/// What a decoder layer keeps of a sequence from one forward pass to the next.
struct StateSpec {
  enum class Kind : std::uint8_t {
    paged_kv,   ///< keys and values in the paged KV cache
    shared_kv,  ///< nothing: it reads the KV cache of `source_layer`
    recurrent,  ///< a tensor of fixed size, which cannot be rewound
  };

  Kind kind = Kind::paged_kv;
  HeadShape heads;
  int window = 0;
  int source_layer = 0;
  std::size_t recurrent_bytes = 0;
};

/// One layer's view of a forward pass.
struct LayerStep {
  Device& device;
  int layer;
  ForwardBatch& batch;
  const TokenSelection& all;     ///< the tokens of the layer's input
  const TokenSelection& wanted;  ///< from the last layer with a state on, only the batch's outputs

  // Null for a recurrent layer.
  KvCache* cache = nullptr;
  int cache_layer = 0;
  const AttentionMetadata* metadata = nullptr;  ///< whose queries are the wanted tokens
  const RopeTables* rope = nullptr;
};

/// The half of a decoder layer that mixes information across tokens.
class Mixer {
 public:
  virtual ~Mixer() = default;

  virtual StateSpec state() const = 0;

  /// Its part of Step::prepare, beyond the KV cache and RoPE.
  virtual void prepare(const LayerStep& /*step*/) const {}

  /// Updates the layer's state with every token of `x`, and returns the residual stream of the wanted tokens,
  /// or an empty tensor if there are none.
  virtual Tensor forward(const LayerStep& step, const Tensor& x) const = 0;

  /// For estimates of cost: the matmuls that every token goes through, and those for the wanted ones.
  virtual const Linear& input_projection() const = 0;
  virtual const Linear& output_projection() const = 0;
};

/// Self-attention over the paged KV cache.
class PagedAttention final : public Mixer {
 public:
  /// With `kv_source`, it writes no keys and values, and reads those of that earlier layer.
  explicit PagedAttention(Attention weights, std::optional<int> kv_source = {})
      : weights_(std::move(weights)), kv_source_(kv_source) {}

  StateSpec state() const override;
  Tensor forward(const LayerStep& step, const Tensor& x) const override;
  const Linear& input_projection() const override { return weights_.qkv; }
  const Linear& output_projection() const override { return weights_.output; }

 private:
  Attention weights_;
  std::optional<int> kv_source_;
};

struct GatedDeltaWeights {
  Norm input_norm;
  Linear qkvz;
  Linear gates;
  GatedDelta rule;
  int taps = 0;  ///< of its convolution
  Linear output;
};

/// A linear attention, whose state has a fixed size and cannot be rewound.
class GatedDeltaNet final : public Mixer {
 public:
  explicit GatedDeltaNet(GatedDeltaWeights weights) : weights_(std::move(weights)) {}

  StateSpec state() const override;
  Tensor forward(const LayerStep& step, const Tensor& x) const override;
  void prepare(const LayerStep& step) const override;
  const Linear& input_projection() const override { return weights_.qkvz; }
  const Linear& output_projection() const override { return weights_.output; }

 private:
  GatedDeltaWeights weights_;
};

}  // namespace fovea
