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

/// How a layer takes its share of the per-layer embeddings: x += norm(projection(activation(gate(x)) *
/// share)).
struct PerLayerInput {
  Linear gate;
  Activation activation = Activation::none;
  Linear projection;
  Norm norm;
};

struct DecoderLayer {
  std::shared_ptr<const Mixer> mixer;
  FeedForward feed_forward;
  Device* device = nullptr;                      ///< that holds its weights and its state
  std::optional<PerLayerInput> per_layer_input;  ///< after the feed-forward
  float output_scale = 1;                        ///< of the whole residual stream, last of all
};

/// Gemma's per-layer embeddings: (table[token] * table_scale + norm(projection(embedding))) / sqrt(2), which
/// has a share for each layer, side by side.
struct PerLayerEmbeddings {
  TensorView table;  ///< it has billions of values, so it stays in its file
  float table_scale = 1;
  Linear projection;
  Norm norm;  ///< for each layer's share

  /// table[token] * table_scale, for each token.
  Tensor rows(Device& device, std::span<const TokenId> tokens) const;
};

/// A layer for multi-token prediction (MTP), which drafts for speculative decoding. At each token it reads
/// that token's embedding and the hidden state of the one before, and guesses the token after. So its KV
/// cache depends only on the tokens so far, and is shared like any other.
struct MtpLayer {
  Norm embedding_norm;
  Norm hidden_norm;
  Linear projection;  ///< of both, the embedding first
  DecoderLayer layer;
  Norm final_norm;
};

/// The size of some weights.
struct WeightCount {
  double elements = 0;
  double bytes = 0;
};

struct Logits {
  Tensor all;
  Tensor candidates;  ///< from Device::top_k; may be absent
};

/// A decoder-only language model.
struct Decoder {
  int trained_context = 0;
  Rope rope;
  std::optional<Rope> window_rope;        ///< for the layers with a sliding window, if theirs differs
  bool is_full_attention_causal = false;  ///< an image is bidirectional only in the layers with a window
  float lora_scale = 0;                   ///< for requests with an image; 0 if the checkpoint has no LoRA
  TensorView embeddings;                  ///< the token embedding table, as it is stored
  float embedding_scale = 1;              ///< for text tokens, not for image embeddings
  /// Qwen3-VL's DeepStack: an image token has this many more embeddings, one to add after each of the first
  /// layers.
  int deepstack = 0;
  std::optional<PerLayerEmbeddings> per_layer_embeddings;
  std::vector<DecoderLayer> layers;
  Norm final_norm;
  Linear lm_head;
  Device* head_device = nullptr;  ///< of those two and the MTP layer; null for the last layer's
  float logit_cap = 0;            ///< if set, logits become cap * tanh(logit / cap)
  std::optional<MtpLayer> mtp;
  StateLayout state_layout;                   ///< from lay_out_state(); the MTP layer comes after the others
  std::vector<WeightDelta> embedding_deltas;  ///< of adapters, with a row of `up` for each token

  int width() const { return embeddings.columns; }
  int image_row_width() const { return width() * (1 + deepstack); }
  int vocabulary_size() const { return embeddings.rows; }
  Device& input_device() const { return *layers.front().device; }
  Device& output_device() const { return head_device != nullptr ? *head_device : *layers.back().device; }

  /// Which LoRA and RoPE settings a sequence of this length needs.
  Variant variant(bool has_image, int length) const;

  /// Call it once the layers have their devices.
  void lay_out_state();

  void embed(TokenId token, const Variant& variant, std::span<float> out) const;
  /// The same on the input device. Each token has the variant of its sequence.
  Tensor embed(std::span<const TokenId> tokens, std::span<const Variant* const> variants) const;

  /// Runs the batch through every layer, which updates `caches` and the batch's snapshots. Returns the final
  /// hidden states of the batch's outputs, or an empty tensor if it has none.
  Tensor forward(ForwardBatch& batch, std::span<KvCache> caches, const std::stop_token& stop) const;

  /// Later layers leave no state, apart from the next one's, so they compute only a batch's outputs.
  int layers_for_all_tokens() const;

  /// `hidden` has the batch's outputs. This many of the likeliest tokens come too, unless that is 0.
  Logits logits(const Tensor& hidden, const ForwardBatch& batch, int candidates) const;

  /// forward() and logits() for a decode step, as a Step that a GPU can replay. Every token of the batch is
  /// text and an output, and the embeddings are left to this.
  Logits decode(ForwardBatch& batch, std::span<KvCache> caches, int candidates) const;

  /// As decode(), for the MTP layer alone. That keeps the hidden state of a sequence's last token as the last
  /// part of its recurrent state, and the snapshots get only this part, for the next draft.
  Logits draft(ForwardBatch& batch, std::span<KvCache> caches, int candidates) const;

  /// Multiply-adds to prefill a prompt with this layout and get the logits of its last token.
  double prefill_multiply_adds(std::span<const RowLayout> layout, const Variant& variant) const;
  /// What one decode step reads, with only the chosen experts.
  WeightCount active_weights(const Variant& variant) const;
  /// With the checkpoint's own LoRA, and no other adapter.
  WeightCount all_weights() const;
  /// What the MTP layer reads for one draft.
  WeightCount draft_weights() const;

  /// The size of the KV cache of a sequence of this length.
  double cache_bytes(int length, CacheBits bits) const;

  /// The activations that are alive at once for each token of a batch, in floats.
  double activations_per_token() const;
};

}  // namespace fovea
