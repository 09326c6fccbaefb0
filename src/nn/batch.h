#pragma once

#include <map>
#include <span>
#include <vector>

#include "device/device.h"
#include "fovea/types/token.h"

namespace fovea {

/// A sequence's recurrent state, with a tensor for each decoder layer that has one. Tensors never change, so
/// a copy is a snapshot. It is empty before the first token.
using RecurrentState = std::vector<Tensor>;

/// One sequence's new tokens in a forward pass.
struct BatchSequence {
  std::vector<std::vector<int>> block_tables;  ///< for each KV cache group
  int computed_tokens = 0;                     ///< that come before the new ones
  std::span<const RowLayout> layout;           ///< each new token's position and attention range
  std::span<const int> outputs;                ///< the new tokens whose hidden states are wanted
  Variant variant;

  RecurrentState recurrent;  ///< after the cached tokens
  /// For a recurrent model: the pass fills in the state after these numbers of new tokens, the last of which
  /// is all.
  std::map<int, RecurrentState> snapshots;
};

/// The input of one forward pass: the new tokens of any number of sequences, packed without padding. Short
/// prefills and decode tokens may share a batch.
struct ForwardBatch {
  Tensor embeddings;              ///< a row for each token, sequence after sequence
  std::vector<Tensor> deepstack;  ///< added after the first layers, one each
  std::vector<BatchSequence> sequences;
  std::vector<TokenId> token_ids;  ///< for per-layer embeddings; 0 where the embedding is not a token's
  int skipped_layers = 0;          ///< at the start: a GPU's dry run leaves out the CPU's
  /// On a GPU a token's NaN also spoils the tokens before it in the pass, which another request may share.
  /// With this, such a pass fails, and so never enters the prefix cache.
  bool requires_finite = false;
};

/// A sequence's scale for WeightDelta::adapter. `lora_scale` is Decoder::lora_scale.
float adapter_scale(const Variant& variant, int adapter, float lora_scale);

/// All of a batch's tokens, only its outputs, or none.
class TokenSelection {
 public:
  enum Kind : std::uint8_t { all, outputs, none };

  /// `lora_scale` is Decoder::lora_scale.
  TokenSelection(const ForwardBatch& batch, Kind kind, float lora_scale);

  bool empty() const { return rows_.empty(); }
  /// The selected tokens of one sequence, counted from its first new one.
  std::span<const int> of_sequence(std::size_t index) const { return by_sequence_[index]; }
  LoraScales lora_scales() const { return LoraScales(lora_scales_); }

  /// `x` has a row for each token of the batch.
  Tensor select(Device& device, const Tensor& x) const {
    return kind_ == all ? x : select_rows(device, x, rows_);
  }

  /// The same tokens, for tensors that have only their rows.
  TokenSelection compacted() const {
    TokenSelection copy = *this;
    copy.kind_ = all;
    return copy;
  }

 private:
  Kind kind_;
  std::vector<RowRef> rows_;
  std::vector<std::vector<int>> by_sequence_;
  LoraScales::ByAdapter lora_scales_ = LoraScales::ByAdapter(1);  ///< never empty, so no LoraScope counts
};

/// What a token attends to under a sliding window, where 0 is none. `index` is its place in its sequence.
Visible within_window(Visible visible, int index, int window);

/// Where a batch writes and reads in one KV cache group. All layers of the group share it.
class AttentionMetadata {
 public:
  /// With `is_causal`, no token attends to a later one, whatever its layout says.
  AttentionMetadata(const ForwardBatch& batch, const TokenSelection& queries, int group, int window,
                    bool is_causal);

  std::span<const CacheWrite> writes() const { return writes_; }
  std::span<const CacheRead> reads() const { return reads_; }

 private:
  std::vector<CacheWrite> writes_;
  std::vector<std::vector<Visible>> visible_;
  std::vector<CacheRead> reads_;
};

}  // namespace fovea
