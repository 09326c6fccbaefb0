#pragma once

#include <span>
#include <string>

#include "base/stopwatch.h"
#include "engine/loaded_model.h"
#include "engine/sampler.h"
#include "text/text_stream.h"

namespace fovea {

/// Chooses one answer's tokens, turns them into text and tells the caller.
class Answer {
 public:
  /// Fails on bad options. With `starts_text`, a leading space that decoding would drop is dropped.
  Answer(const LoadedModel& model, const GenerationOptions& options, int choice, bool starts_text);

  /// Call when the prompt has been read; `prompt` has what is known of it.
  void begin(const Completion& prompt);

  /// Returns whether the answer goes on.
  bool add_token(std::span<const float> logits, std::span<const TokenId> history);
  void finish(FinishReason reason);

  Completion completion;

 private:
  void emit(std::string text, bool is_end);

  const LoadedModel& model_;
  const GenerationOptions& options_;
  int choice_;
  Sampler sampler_;
  TextStream stream_;
  Stopwatch clock_;
  bool drops_space_;
  std::string held_space_;
};

}  // namespace fovea
