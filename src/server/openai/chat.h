#pragma once

#include <string>
#include <vector>

#include "server/openai/openai.h"

namespace fovea::server {

/// chat.completion and its chunks.
class ChatReply final : public OpenAiReply {
 public:
  /// Each choice begins with `assistant_prefix`, the start of the message that it continues.
  ChatReply(Model model, std::string model_id, RequestSettings settings, std::string assistant_prefix = "");

  Events opening() override;
  Events events(int answer, const Delta& delta) override;

 private:
  Json whole_choice(int answer, const Completion& completion) override;
  Json choice_piece(int answer, std::string_view text, std::span<const GeneratedToken> tokens) override;
  Json choice_delta(int answer, const Delta& delta) override;
  Json with_logprobs(Json choice, std::span<const GeneratedToken> tokens) const;

  std::string assistant_prefix_;
  std::vector<bool> has_echoed_;  ///< for each choice of a stream
};

}  // namespace fovea::server
