#pragma once

#include <map>
#include <string>

#include "server/openai/openai.h"

namespace fovea::server {

/// OpenAI's text_completion. Its log-probabilities come both as OpenAI's arrays and as llama-server's
/// `content`.
class TextReply final : public OpenAiReply {
 public:
  TextReply(Model model, std::string model_id, Settings settings);

 private:
  Json whole_choice(int answer, const Completion& completion) override;
  Json choice_piece(int answer, std::string_view text, std::span<const GeneratedToken> tokens) override;
  Json logprobs(int answer, std::span<const GeneratedToken> tokens);

  std::map<int, int> characters_;  // of each answer so far
};

}  // namespace fovea::server
