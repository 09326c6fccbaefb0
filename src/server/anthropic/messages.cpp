#include <string>

#include "server/anthropic/messages_request.h"
#include "server/common/blocks/block_reply.h"
#include "server/common/endpoints.h"
#include "server/common/job.h"
#include "server/common/reply/parts.h"

namespace fovea::server {
namespace {

Event message_event(const std::string& type, Json fields = Json::object()) {
  return {fields.add("type", type), type};
}

Event block_delta(const AnswerBlock& block, const char* type, const char* key, std::string_view piece) {
  return message_event(
      "content_block_delta",
      Json::object({{"index", block.index}, {"delta", Json::object({{"type", type}, {key, piece}})}}));
}

const char* stop_reason_of(const Completion& answer) {
  if (answer.finish_reason == FinishReason::context_full) return "model_context_window_exceeded";
  if (answer.finish_reason != FinishReason::stop) return "max_tokens";
  if (!answer.stop_string.empty()) return "stop_sequence";
  return answer.tool_calls.empty() ? "end_turn" : "tool_use";
}

Json message_ending(const Completion& answer) {
  return Json::object({{"stop_reason", stop_reason_of(answer)},
                       {"stop_sequence", answer.stop_string.empty() ? Json() : Json(answer.stop_string)}});
}

/// Anthropic's `message` and its events.
class MessagesReply final : public BlockReply {
 public:
  /// Without `shows_thinking`, a thinking block is empty.
  MessagesReply(Model model, std::string model_id, bool shows_thinking)
      : BlockReply(std::move(model), false),
        model_id_(std::move(model_id)),
        id_(random_id("msg_")),
        shows_thinking_(shows_thinking) {}

  Json whole(std::span<const Completion> answers) override {
    const Completion& answer = answers.front();
    Json content = Json::array();
    for (const AnswerBlock& block : blocks()) content.push(content_block(block));
    Json result = message(message_ending(answer), content, answer);
    if (answer.dropped_messages > 0) result.add("truncated", true);
    return result.add("timings", timings_json(answer));
  }

  Json blank_event(int /*answer*/, int /*prompt_tokens*/) override {
    return message_event(blank_event_name());
  }

  const char* blank_event_name() const override { return "ping"; }

  Events closing(std::span<const Completion> answers) override {
    const Completion& answer = answers.front();
    Json fields = Json::object({{"delta", message_ending(answer)}, {"usage", usage(answer)}});
    if (answer.dropped_messages > 0) fields.add("truncated", true);
    return {message_event("message_delta", fields.add("timings", timings_json(answer))),
            message_event("message_stop")};
  }

 private:
  /// message_start reports the cached tokens, which are known only after prefill.
  void answer_begins(const Completion& so_far, Events& out) override {
    const Json no_ending = Json::object({{"stop_reason", Json()}, {"stop_sequence", Json()}});
    out.push_back(message_event("message_start",
                                Json::object({{"message", message(no_ending, Json::array(), so_far)}})));
  }

  void block_begins(const AnswerBlock& block, Events& out) override {
    out.push_back(
        message_event("content_block_start",
                      Json::object({{"index", block.index}, {"content_block", content_block(block)}})));
  }

  void block_grows(const AnswerBlock& block, std::string_view piece,
                   std::span<const GeneratedToken> /*tokens*/, Events& out) override {
    if (block.kind == AnswerBlock::Kind::text) {
      out.push_back(block_delta(block, "text_delta", "text", piece));
    } else if (block.kind == AnswerBlock::Kind::call) {
      out.push_back(block_delta(block, "input_json_delta", "partial_json", piece));
    } else if (shows_thinking_) {
      out.push_back(block_delta(block, "thinking_delta", "thinking", piece));
    }
  }

  void block_ends(const AnswerBlock& block, Events& out) override {
    if (block.kind == AnswerBlock::Kind::reasoning)
      out.push_back(block_delta(block, "signature_delta", "signature", ""));
    out.push_back(message_event("content_block_stop", Json::object({{"index", block.index}})));
  }

  Json content_block(const AnswerBlock& block) const {
    if (block.kind == AnswerBlock::Kind::text) return Json::object({{"type", "text"}, {"text", block.text}});
    if (block.kind == AnswerBlock::Kind::reasoning)
      return Json::object(
          {{"type", "thinking"}, {"thinking", shows_thinking_ ? block.text : ""}, {"signature", ""}});
    return Json::object({{"type", "tool_use"},
                         {"id", block.call.id},
                         {"name", block.call.name},
                         {"input", arguments_object(block)}});
  }

  /// Adds the rest of a message to its stop_reason and stop_sequence.
  Json message(Json ending, const Json& content, const Completion& answer) const {
    return ending.add("id", id_)
        .add("type", "message")
        .add("role", "assistant")
        .add("model", model_id_)
        .add("content", content)
        .add("usage", usage(answer));
  }

  /// Anthropic's input_tokens leaves out the cached ones.
  Json usage(const Completion& answer) const {
    return Json::object(
        {{"input_tokens", answer.prompt_tokens - answer.cached_tokens},
         {"cache_read_input_tokens", answer.cached_tokens},
         {"cache_creation_input_tokens", 0},
         {"output_tokens", answer.tokens.size()},
         {"output_tokens_details", Json::object({{"thinking_tokens", reasoning_tokens(answer, model_)}})}});
  }

  std::string model_id_;
  std::string id_;
  bool shows_thinking_;
};

}  // namespace

void post_message(Call& call) {
  InferenceJob job(call);
  auto [settings, prompt, shows_thinking] = read_messages_request(call);
  job.accept({std::move(prompt)}, settings.generation.context_shift);
  MessagesReply reply(call.service.model, call.model_id(), shows_thinking);
  job.answer(settings, reply);
}

void post_count_tokens(Call& call) {
  const int tokens = count_input_tokens(call, [&] { return read_messages_request(call).prompt; });
  call.reply(Json::object({{"input_tokens", tokens}}));
}

}  // namespace fovea::server
