#pragma once

#include "nn/decoder_pass.h"

namespace fovea {

/// The MTP layer's part of a pass. It keeps the hidden state of each sequence's last token as the last part
/// of that sequence's recurrent state. Call its functions only if the decoder has such a layer.
class MtpPass {
 public:
  MtpPass(const Decoder& decoder, ForwardBatch& batch, DecoderPass& pass)
      : decoder_(decoder), batch_(batch), pass_(pass), none_(batch, TokenSelection::none, 0) {}

  /// Writes the layer's KV cache for the batch, whose final hidden states are `hidden`.
  void update(const Tensor& hidden);
  /// The layer's hidden states, for a batch of one token for each sequence.
  Tensor draft();

  // Step::prepare for those two.
  void prepare_update() { prepare(none_); }
  void prepare_draft() { prepare(pass_.all); }

 private:
  int index() const { return static_cast<int>(decoder_.layers.size()); }
  void prepare(const TokenSelection& wanted);
  /// `hidden` has a row for the token before each of the batch's.
  Tensor run(const Tensor& hidden, const TokenSelection& wanted);
  /// Recalls each sequence's last hidden state, and finds room for those of the snapshots.
  void plan_hidden_states();
  void keep_hidden_states(const Tensor& hidden);
  void put_hidden_states_in_snapshots();

  const Decoder& decoder_;
  ForwardBatch& batch_;
  DecoderPass& pass_;
  const TokenSelection none_;
  // From plan_hidden_states().
  Tensor last_hidden_;
  std::vector<RowRef> snapshot_rows_;
  KeptRows kept_;
};

}  // namespace fovea
