#pragma once

#include <ctime>
#include <string>

#include "fovea/model.h"
#include "server/common/reply/format.h"
#include "server/common/request/settings.h"

namespace fovea::server {

/// What OpenAI's chat and text completions share, with llama-server's `timings`.
class OpenAiReply : public ReplyFormat {
 public:
  Json whole(std::span<const Completion> answers) override;
  Json blank_event(int answer, int prompt_tokens) override;
  Events events(int answer, const Delta& delta) override;
  Events closing(std::span<const Completion> answers) override;

 protected:
  struct ObjectNames {
    const char* id_prefix;
    const char* whole;
    const char* chunk;
  };

  OpenAiReply(ObjectNames names, Model model, std::string model_id, RequestSettings settings);

  /// A choice's text and log-probabilities, as an object. A piece of a stream may have neither.
  virtual Json whole_choice(int answer, const Completion& completion) = 0;
  virtual Json choice_piece(int answer, std::string_view text, std::span<const GeneratedToken> tokens) = 0;
  virtual Json choice_delta(int answer, const Delta& delta);

  /// An answer's last chunk is given the whole of it as `ended`.
  Json chunk(int answer, Json choice, const Completion* ended = nullptr) const;

  const Model model_;
  const RequestSettings settings_;

 private:
  Json envelope(const char* object, const Json& choices) const;

  ObjectNames names_;
  std::string model_id_;
  std::string id_;
  std::time_t created_ = std::time(nullptr);
};

}  // namespace fovea::server
