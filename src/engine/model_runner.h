#pragma once

#include <stop_token>
#include <vector>

#include "engine/load/loaded_model.h"
#include "engine/pass_output.h"
#include "engine/state/sequence_state.h"

namespace fovea {

enum class Output : bool { logits, hidden_states };

/// Makes a sequence's pending copy-on-write copies. That must come before its next token is written.
void copy_shared_blocks(const Decoder& decoder, std::span<KvCache> caches, const SequenceState& state);

/// Builds a ForwardBatch and runs the decoder on it. The caller must hold the device lock.
/// Unless run() succeeds, the sequences are left as they were.
class ModelRunner {
 public:
  ModelRunner(const LoadedModel& model, std::span<KvCache> caches)
      : model_(model), caches_(caches), sources_(1) {}
  ~ModelRunner();
  ModelRunner(const ModelRunner&) = delete;
  ModelRunner& operator=(const ModelRunner&) = delete;

  /// The tokens that are added next belong to `state`.
  void add_sequence(SequenceState& state);

  void add_token(TokenId token, const RowLayout& layout);
  /// A token whose embedding is a row of `source`, as an image's are.
  void add_embedding(const Tensor& source, int row, const RowLayout& layout);
  /// A speculative token. Its logits are an output, and it stays pending in the sequence's state.
  void add_draft(TokenId token);

  /// `token` counts those added since add_sequence(), from the end if it is negative.
  void want_output(int token);
  /// A GPU then reads back only this many of the likeliest tokens or more, until the logits are asked for.
  void want_candidates(int count) { members_.back().candidates = count; }
  /// Keeps the recurrent state after the tokens so far, for the prefix cache.
  void want_snapshot();

  /// Commits the new tokens, and returns each sequence's outputs in the order in which they were asked for.
  std::vector<PassOutput> run(Output output, const std::stop_token& stop);
  /// The same for logits, if the caller never yields the device lock. A GPU then replays a decode step, and
  /// may still be running it on return.
  std::vector<PassOutput> run_uninterrupted();

 private:
  struct Member {
    SequenceState* state;
    std::vector<int> outputs;
    int drafts = 0;
    std::vector<int> snapshots;
    int candidates = 0;
  };

  void append(RowRef embedding, const RowLayout& layout);
  BatchSequence prepare(const Member& member);
  /// Without embeddings.
  ForwardBatch make_batch();
  bool is_decode_step() const;
  int candidates_wanted() const;
  /// `result.all` may also be hidden states, or absent.
  std::vector<PassOutput> commit(ForwardBatch& batch, const Logits& result);
  std::vector<PassOutput> read_outputs(const Logits& result) const;
  /// For each token, the `part`-th embedding of its source, or zeros if the source has fewer.
  Tensor gather_embeddings(int part);

  const LoadedModel& model_;
  std::span<KvCache> caches_;
  std::vector<Member> members_;
  std::vector<TokenId> text_tokens_;
  std::vector<const Variant*> text_variants_;  ///< for each of those
  std::vector<Tensor> sources_;                ///< the first is for the embeddings of text_tokens_
  std::vector<RowRef> embeddings_;             ///< for each token of the batch
};

}  // namespace fovea
