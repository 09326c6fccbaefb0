#pragma once

#include <span>
#include <vector>

#include "fovea/types/generation.h"
#include "server/api/json.h"

namespace fovea::server {

using Events = std::vector<Json>;

/// How a route writes its answers, whole or as events. Answers are numbered through all the prompts.
class ReplyFormat {
 public:
  virtual ~ReplyFormat() = default;

  virtual Json whole(std::span<const Completion> answers) = 0;

  virtual Events opening() { return {}; }
  /// An event without text, to which the progress on the answer's prompt is added.
  virtual Json blank_event(int answer, int prompt_tokens) = 0;
  virtual Events events(int answer, const Delta& delta) = 0;
  virtual Events closing(std::span<const Completion> /*answers*/) { return {}; }
};

}  // namespace fovea::server
