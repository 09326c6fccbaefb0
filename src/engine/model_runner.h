#pragma once

#include <stop_token>

#include <vector>
#include "engine/state/sequence_state.h"
#include "engine/load/loaded_model.h"

namespace fovea {

enum class Output : bool { logits, hidden_states };

/// One forward pass over new rows of several sequences, tokens and embeddings alike.
/// Unless run() succeeds, the sequences are left as they were. On a CPU, a warm step never calls the heap.
class Step {
 public:
  Step(const LoadedModel& model, KvCache& cache) : model_(model), cache_(cache), sources_(1) {}
  ~Step();
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;

  /// The rows added next belong to `sequence`.
  void begin(KvSequence& sequence);

  void add_token(TokenId token, const RowLayout& layout);
  void add_embedding(const Tensor& source, int row, const RowLayout& layout);

  /// `row` counts the rows added since begin(), from the end if it is negative.
  void want_output(int row);

  /// For each sequence, the rows that were asked for, in order.
  std::vector<HostRows> run(Output output, const std::stop_token& stop);

 private:
  struct Member {
    KvSequence* sequence;
    int first_slot;
    std::vector<int> output_rows;
  };

  Tensor embed_tokens() const;
  /// For each row, the `part`-th embedding of its source; zeros if that is not so wide.
  Tensor gather_part(int part);
  void add_row(RowRef source, const RowLayout& layout);

  const LoadedModel& model_;
  KvCache& cache_;
  std::vector<Member> members_;
  std::vector<TokenId> tokens_;
  std::vector<Tensor> sources_;  ///< the first is for the tokens' embeddings
  std::vector<RowRef> rows_;
};

}  // namespace fovea
