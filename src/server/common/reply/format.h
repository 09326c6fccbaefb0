#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "fovea/types/generation.h"
#include "server/common/json.h"

namespace fovea::server {

/// A server-sent event. Its name is empty in the APIs that use none.
struct Event : Json {
  Event(Json data, std::string event_name = "") : Json(std::move(data)), name(std::move(event_name)) {}

  std::string name;
};

using Events = std::vector<Event>;

/// How a route writes its answers, whole or as events. Answers are numbered through all the prompts.
class ReplyFormat {
 public:
  virtual ~ReplyFormat() = default;

  /// Called with every delta of a reply that is not streamed, before `whole`.
  virtual void follow(const Delta& /*delta*/) {}
  virtual Json whole(std::span<const Completion> answers) = 0;

  virtual Events opening() { return {}; }
  /// An event without text, to which prefill progress is added.
  virtual Json blank_event(int answer, int prompt_tokens) = 0;
  virtual const char* blank_event_name() const { return ""; }
  virtual Events events(int answer, const Delta& delta) = 0;
  virtual Events closing(std::span<const Completion> /*answers*/) { return {}; }
};

}  // namespace fovea::server
