#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "engine/load/loaded_model.h"
#include "engine/pass_output.h"
#include "engine/sampling/sampler.h"
#include "engine/sampling/structured_reply.h"
#include "engine/schedule/backpressure.h"
#include "tokenizer/text_stream.h"

namespace fovea {

/// Samples one answer's tokens, detokenises them, checks the stop conditions and streams to the caller.
class OutputProcessor {
 public:
  /// Fails on bad options. With `starts_text`, a leading space that detokenising would drop is dropped.
  OutputProcessor(const LoadedModel& model, const GenerationOptions& options, Backpressure& backpressure,
                  int choice, bool starts_text);

  /// Call before the prefill, unless the answer is just free text. `plan` must outlive this.
  void follow(Engine& engine, const ReplyPlan& plan);

  /// Call after the prefill; `prompt` has what is known of it.
  void begin(const Completion& prompt);

  /// How many of the likeliest tokens the next one can be chosen from, or 0 if that takes all logits.
  int candidates_needed() const;

  /// Samples from a row of `logits`, and returns whether the answer goes on. If it does, `holds_back` leaves
  /// the token's callbacks to send() or the next call.
  bool add_token(const PassOutput& logits, int row, std::span<const TokenId> history, bool holds_back);
  bool has_unsent() const { return unsent_.has_value(); }
  void send();
  void finish(FinishReason reason);

  Completion completion;

 private:
  struct Update {
    reply::Pieces pieces;
    std::vector<CallPiece> calls;  ///< they point into `pieces`
    bool is_end;
  };

  bool is_constrained() const { return reply_ && reply_->is_constrained(); }
  GeneratedToken choose(const PassOutput& output, int row, std::span<const TokenId> history);
  /// Stop strings are looked for in the text alone.
  reply::Pieces until_stop_string(reply::Pieces pieces, bool is_end);
  std::string trimmed(std::string text);
  std::vector<CallPiece> add_calls(const std::vector<reply::CallNews>& calls);
  /// Adds to the completion, and leaves the update for send().
  void add_pieces(reply::Pieces pieces, bool is_end);

  const LoadedModel& model_;
  const GenerationOptions& options_;
  Backpressure& backpressure_;
  int choice_;
  Sampler sampler_;
  TextStream stream_;
  Stopwatch clock_;
  bool drops_space_;
  std::string held_space_;
  std::optional<Update> unsent_;
  std::unique_ptr<StructuredReply> reply_;  ///< null for free text
};

}  // namespace fovea
