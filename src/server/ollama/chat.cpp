// /api/chat and /api/generate, whose replies differ only in where they hold the output.

#include "base/error.h"
#include "server/common/endpoints.h"
#include "server/common/job.h"
#include "server/common/reply/parts.h"
#include "server/ollama/chat_request.h"
#include "server/ollama/ollama.h"

namespace fovea::server {
namespace {

struct OllamaOutput {
  std::string_view text;
  std::string_view thinking;
  std::span<const ToolCall> calls;
};

/// Without a call that broke off, since a client would run it.
std::span<const ToolCall> complete_calls(const Completion& answer) {
  const std::span<const ToolCall> calls = answer.tool_calls;
  if (calls.empty() || (answer.finish_reason == FinishReason::stop && answer.stop_string.empty()))
    return calls;
  try {
    Field::parse(calls.back().arguments);
    return calls;
  } catch (const Error&) {
    return calls.first(calls.size() - 1);
  }
}

Json ollama_calls_json(std::span<const ToolCall> calls) {
  Json list = Json::array();
  for (int index = 0; const ToolCall& call : calls) {
    const Json arguments = call.arguments.empty() ? Json::object() : Json::verbatim(call.arguments);
    const Json function = Json::object({{"index", index++}, {"name", call.name}, {"arguments", arguments}});
    list.push(Json::object({{"id", call.id}, {"function", function}}));
  }
  return list;
}

/// A reply, or a line of a stream, without its model. The last one has a `done_reason`.
Json ollama_line(bool is_chat, const OllamaOutput& output, const char* done_reason = nullptr) {
  Json fields = is_chat ? Json::object({{"role", "assistant"}, {"content", output.text}})
                        : Json::object({{"response", output.text}});
  if (!output.thinking.empty()) fields.add("thinking", output.thinking);
  if (!output.calls.empty()) fields.add("tool_calls", ollama_calls_json(output.calls));
  Json line = is_chat ? Json::object({{"message", fields}}) : fields;
  line.add("created_at", timestamp_json(std::chrono::system_clock::now()))
      .add("done", done_reason != nullptr);
  if (done_reason != nullptr) line.add("done_reason", done_reason);
  return line;
}

class OllamaReply final : public ReplyFormat {
 public:
  OllamaReply(const Model& model, const OllamaReceipt& receipt, bool is_chat, bool has_logprobs)
      : model_(model), receipt_(receipt), is_chat_(is_chat), has_logprobs_(has_logprobs) {}

  Json whole(std::span<const Completion> answers) override {
    const Completion& answer = answers.front();
    return with_logprobs(last_line(answer, {answer.text, answer.reasoning, complete_calls(answer)}),
                         answer.tokens);
  }

  Json blank_event(int /*answer*/, int /*prompt_tokens*/) override { return piece({}); }

  /// Calls come whole, since their arguments are an object.
  Events events(int /*answer*/, const Delta& delta) override {
    OllamaOutput output{delta.text, delta.reasoning, {}};
    if (delta.is_end) output.calls = complete_calls(delta.so_far);
    const bool is_blank = output.text.empty() && output.thinking.empty() && output.calls.empty();
    if (is_blank && (delta.is_end || !has_logprobs_)) return {};
    return {with_logprobs(piece(output), new_tokens(delta))};
  }

  Events closing(std::span<const Completion> answers) override { return {last_line(answers.front(), {})}; }

 private:
  Json piece(const OllamaOutput& output) const {
    return ollama_line(is_chat_, output).add("model", receipt_.model);
  }

  Json last_line(const Completion& answer, const OllamaOutput& output) const {
    Json line = ollama_line(is_chat_, output, answer.finish_reason == FinishReason::stop ? "stop" : "length");
    line.add("prompt_eval_count", answer.prompt_tokens)
        .add("prompt_eval_cached_count", answer.cached_tokens)
        .add("prompt_eval_duration", nanoseconds_json(answer.prompt_seconds))
        .add("eval_count", answer.tokens.size())
        .add("eval_duration", nanoseconds_json(answer.generation_seconds));
    if (answer.dropped_messages > 0) line.add("truncated", true);
    return receipt_.sign(std::move(line));
  }

  Json with_logprobs(Json line, std::span<const GeneratedToken> tokens) const {
    if (has_logprobs_ && !tokens.empty()) line.add("logprobs", logprobs_json(tokens, model_));
    return line;
  }

  const Model& model_;
  const OllamaReceipt& receipt_;
  bool is_chat_;
  bool has_logprobs_;
};

/// The answer to a request without a prompt.
void load_or_unload(RouterCall& call, bool is_chat) {
  const ModelChoice choice = read_ollama_choice(call.body());
  const bool unloads = choice.keep_alive == std::chrono::milliseconds(0);
  if (unloads && call.router.options() != nullptr) {
    const std::string id = call.router.find(choice).id;
    call.router.unload(id, call.exchange.stop());
    return call.reply(ollama_line(is_chat, {}, "unload").add("model", call.body()["model"].text_or(id)));
  }
  answer_as_ollama(call, [&](Call& served, const OllamaReceipt& receipt) {
    note_idle_options(served.take_body()["options"], served);
    served.reply(receipt.sign(ollama_line(is_chat, {}, unloads ? "unload" : "load")));
  });
}

void generate_as_ollama(RouterCall& call, bool is_chat) {
  answer_as_ollama(call, [&](Call& served, const OllamaReceipt& receipt) {
    InferenceJob job(served);
    auto [settings, prompt] = is_chat ? read_ollama_chat(served) : read_ollama_generate(served);
    job.accept({std::move(prompt)}, settings.generation.context_shift);
    OllamaReply reply(served.service.model, receipt, is_chat, settings.generation.logprobs.has_value());
    job.answer(settings, reply);
  });
}

}  // namespace

void post_ollama_chat(RouterCall& call) {
  const bool is_empty = call.body()["messages"].items(kMostMessages).empty();
  (is_empty ? load_or_unload : generate_as_ollama)(call, /*is_chat=*/true);
}

void post_ollama_generate(RouterCall& call) {
  const bool is_empty = call.body()["prompt"].text_or("").empty() && call.body()["images"].items().empty();
  (is_empty ? load_or_unload : generate_as_ollama)(call, /*is_chat=*/false);
}

}  // namespace fovea::server
