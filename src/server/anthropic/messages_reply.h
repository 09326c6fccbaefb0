#pragma once

#include <string>

#include "server/common/blocks/block_reply.h"

namespace fovea::server {

/// Anthropic's `message` and its events.
class MessagesReply final : public BlockReply {
 public:
  /// Without `shows_thinking`, a thinking block is empty.
  MessagesReply(Model model, std::string model_id, bool shows_thinking);

  Json whole(std::span<const Completion> answers) override;
  Json blank_event(int answer, int prompt_tokens) override;
  const char* blank_event_name() const override { return "ping"; }
  Events closing(std::span<const Completion> answers) override;

 private:
  /// Only now is it known how much of the prompt was cached, which message_start tells.
  void answer_begins(const Completion& so_far, Events& out) override;
  void block_begins(const AnswerBlock& block, Events& out) override;
  void block_grows(const AnswerBlock& block, std::string_view piece, std::span<const GeneratedToken> tokens,
                   Events& out) override;
  void block_ends(const AnswerBlock& block, Events& out) override;

  Json content_block(const AnswerBlock& block) const;
  /// Adds the rest of a message to its stop_reason and stop_sequence.
  Json message(Json ending, const Json& content, const Completion& answer) const;
  Json usage(const Completion& answer) const;

  std::string model_id_;
  std::string id_;
  bool shows_thinking_;
};

}  // namespace fovea::server
