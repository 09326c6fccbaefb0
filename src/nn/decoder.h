#pragma once

// src/nn holds the networks that all model families share. A family only fills in their fields.

#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "fovea/types/precision.h"
#include "fovea/types/token.h"
#include "nn/feed_forward.h"
#include "nn/mixer.h"
#include "nn/rope.h"
#include "nn/state_layout.h"

namespace fovea {

struct DecoderLayer {
  std::shared_ptr<const Mixer> mixer;
  FeedForward feed_forward;
  Device* device = nullptr;  ///< that holds its weights and its state
};

/// A decoder-only language model.
struct Decoder {
  int trained_context = 0;
  Rope rope;
  std::optional<Rope> window_rope;  ///< for the layers with a sliding window, if theirs differs
  float lora_scale = 0;             ///< for requests with an image; 0 if the layers have no LoRA
  TensorView embeddings;            ///< the token embedding table, as it is stored
  float embedding_scale = 1;        ///< for text tokens, not for image embeddings
  /// Qwen3-VL's DeepStack: an image token has this many more embeddings, one to add after each of the first
  /// layers.
  int deepstack = 0;
  std::vector<DecoderLayer> layers;
  Norm final_norm;
  Linear lm_head;
  StateLayout state_layout;  ///< from lay_out_state()

  int width() const { return embeddings.columns; }
  int image_row_width() const { return width() * (1 + deepstack); }
  int vocabulary_size() const { return embeddings.rows; }
  Device& input_device() const { return *layers.front().device; }
  Device& output_device() const { return *layers.back().device; }

  /// Which LoRA and RoPE settings a sequence of this length needs.
  Variant variant(bool has_image, int length) const;

  /// Call it once the layers have their devices.
  void lay_out_state();

  /// `out` has room for an embedding for each token.
  void embed(std::span<const TokenId> tokens, std::span<float> out) const;

  /// Runs the batch through every layer, which updates `caches` and the batch's snapshots. Returns the final
  /// hidden states of the batch's outputs, or an empty tensor if it has none.
  Tensor forward(ForwardBatch& batch, std::span<KvCache> caches, const std::stop_token& stop) const;

  /// Multiply-adds to prefill a prompt with this layout and get the logits of its last token.
  double prefill_multiply_adds(std::span<const RowLayout> layout, Variant variant) const;
  double weight_elements(Variant variant) const;
  double weight_bytes(Variant variant) const;

  /// The size of the KV cache of a sequence of this length.
  double cache_bytes(int length, CacheBits bits) const;

  /// The activations that are alive at once for each token of a batch, in floats.
  double activations_per_token() const;
};

}  // namespace fovea
