#pragma once

#include <map>
#include <tuple>

#include "nn/decoder.h"

namespace fovea {

/// One batch's way through a decoder's layers, and the inputs that those share.
class DecoderPass {
 public:
  DecoderPass(const Decoder& decoder, ForwardBatch& batch, std::span<KvCache> caches)
      : all(batch, TokenSelection::all, decoder.lora_scale),
        decoder_(decoder),
        batch_(batch),
        caches_(caches) {}

  /// Step::prepare for run(), if all tokens are outputs.
  void prepare();
  /// The final hidden states of `outputs`, or of all tokens if there is an MTP layer. `outputs_alone` is
  /// `outputs` for tensors that have only those rows.
  Tensor run(const TokenSelection& outputs, const TokenSelection& outputs_alone, const std::stop_token& stop);

  /// The batch's own, or else those of its token ids.
  const Tensor& embeddings();
  void prepare_layer(int index, const DecoderLayer& layer, const TokenSelection& wanted);
  /// Runs the mixer and the feed-forward of the layer whose state has this index. `x` has the rows of
  /// `input`.
  Tensor run_layer(int index, const DecoderLayer& layer, Tensor x, const TokenSelection& input,
                   const TokenSelection& wanted);

  const TokenSelection all;

 private:
  LayerStep step_of(int index, const DecoderLayer& layer, const TokenSelection& input,
                    const TokenSelection& wanted);
  const RopeTables& rope_tables(const Rope& rope, Device& device, const TokenSelection& tokens);
  const Tensor& per_layer_rows();
  /// Absent if the decoder has none.
  Tensor per_layer_embeddings();
  /// All that follows a layer's feed-forward. `x` has the rows of `tokens`.
  Tensor end_layer(int index, Tensor x, const TokenSelection& tokens, const Tensor& per_layer) const;

  const Decoder& decoder_;
  ForwardBatch& batch_;
  std::span<KvCache> caches_;
  // All of these are made when they are first needed.
  Tensor per_layer_rows_;
  std::map<std::tuple<const Rope*, Device*, const TokenSelection*>, RopeTables> rope_tables_;
  std::map<std::pair<int, const TokenSelection*>, AttentionMetadata> metadata_;
};

}  // namespace fovea
