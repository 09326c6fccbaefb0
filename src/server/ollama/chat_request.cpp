#include "server/ollama/chat_request.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/strings.h"
#include "server/common/request/structure.h"
#include "server/ollama/ollama.h"

namespace fovea::server {
namespace {

void read_ollama_options(const Field& options, Call& call, RequestSettings& settings) {
  GenerationOptions& generation = settings.generation;
  refuse_unsupported(options);
  generation.sampling = read_sampling(options, generation.sampling, call.service.model);
  if (options["temperature"]) settings.default_temperature.reset();
  // To Ollama, 0 is no limit either.
  if (const Field limit = options["num_predict"]; limit && limit.integer(-2) > 0)
    generation.max_tokens = limit.integer(1);
  if (const Field stop = options["stop"]) generation.stop_strings = read_stop_strings(stop);
  note_idle_options(options, call);
}

RequestSettings read_ollama_settings(const Field& body, Call& call) {
  for (const char* key : {"n", "n_cmpl"}) refuse_unless(body[key], "1", "this API has one answer");
  refuse_unless(body["_debug_render_only"], "false", "/apply-template shows a prompt");
  RequestSettings settings = read_settings(body, call);
  settings.stream = body["stream"].flag_or(true);
  if (body["logprobs"].equals("true") && !body["top_logprobs"]) settings.generation.logprobs = 0;
  read_ollama_options(body["options"], call, settings);

  const Field format = body["format"];
  if (!format || format.equals(R"("")")) return settings;
  if (!format.is_object() && !format.equals(R"("json")")) format.refuse(R"(must be "json" or a JSON schema)");
  hold_answer_to(format.is_object() ? read_schema(call, body, format) : Grammar::any_json_object(), format,
                 body, settings);
  return settings;
}

/// The template's variables, of which `think` sets some.
std::string read_think(const Field& body, Call& call) {
  const Field think = body["think"];
  if (think && !think.is_flag() && !think.is_text()) think.refuse("must be true, false or a level");
  const Thinking thinking = think.is_flag() ? Thinking{.is_on = think.flag_or(false)} : read_effort(think);
  if (thinking.is_on.value_or(false) && !can_think(call.service.model.info().chat_template))
    call.add_notice("think has no effect: the model's chat template knows no reasoning");
  return template_variables_of(body, thinking, call.service.options);
}

/// Pictures go before the text.
std::vector<Part> pictures_and_text(const Field& images, const Field& text, PromptReader& reader) {
  std::vector<Part> parts;
  for (const Field& image : images.items()) append_parts(parts, reader.images(image));
  if (!text.text_or("").empty()) parts.emplace_back(text.text());
  return parts;
}

/// In a raw prompt, [img-N] is the place of picture N. One without a place follows the one before it.
std::vector<Part> raw_parts(const Field& images, const Field& text, PromptReader& reader) {
  const std::string whole = text.text_or("");
  std::string_view rest = whole;
  std::vector<Part> parts;
  for (int index = 0; const Field& image : images.items()) {
    const std::string tag = fmt::format("[img-{}]", index++);
    if (const std::size_t place = rest.find(tag); place != std::string_view::npos) {
      if (place > 0) parts.emplace_back(std::string(rest.substr(0, place)));
      rest.remove_prefix(place + tag.size());
    } else if (whole.find(tag) != std::string::npos) {
      text.refuse("must place the images in their order");
    }
    append_parts(parts, reader.images(image));
  }
  if (!rest.empty()) parts.emplace_back(std::string(rest));
  return parts;
}

/// Ollama's clients may leave out the ids of calls, and tie a result to its call by the tool's name.
class OllamaMessages {
 public:
  explicit OllamaMessages(PromptReader& reader) : reader_(reader) {}

  Message read(const Field& field) {
    refuse_stray_images(field, "images");
    Message message{.role = lower_case(field["role"].text()),
                    .parts = pictures_and_text(field["images"], field["content"], reader_),
                    .reasoning = field["thinking"].text_or("")};
    if (message.role == "tool") {
      message.tool_call_id = answered_call(field);
    } else if (message.role == "system" || message.role == "user" || message.role == "assistant") {
      for (const Field& call : field["tool_calls"].items(kMostTools))
        message.tool_calls.push_back(read_call(call));
      unanswered_ = message.tool_calls;
    } else {
      field["role"].refuse("must be system, user, assistant or tool");
    }
    return message;
  }

 private:
  ToolCall read_call(const Field& call) {
    const std::string id = call["id"].text_or("");
    return {id.empty() ? fmt::format("call_{}", ++unnamed_calls_) : id, call["function"]["name"].text(),
            read_arguments(call["function"]["arguments"])};
  }

  std::string answered_call(const Field& result) {
    std::string id = result["tool_call_id"].text_or("");
    if (unanswered_.empty()) return id;
    auto call = std::ranges::find(unanswered_, id, &ToolCall::id);
    if (call == unanswered_.end())
      call = std::ranges::find(unanswered_, result["tool_name"].text_or(""), &ToolCall::name);
    if (call == unanswered_.end()) call = unanswered_.begin();
    id = call->id;
    unanswered_.erase(call);
    return id;
  }

  PromptReader& reader_;
  std::vector<ToolCall> unanswered_;
  int unnamed_calls_ = 0;
};

}  // namespace

OllamaRequest read_ollama_chat(Call& call) {
  const Field body = call.take_body();
  RequestSettings settings = read_ollama_settings(body, call);
  GenerationOptions& generation = settings.generation;
  // Ollama's clients count on it, and send a chat of any length.
  generation.context_shift = body["truncate"].flag_or(true) && body["shift"].flag_or(true);
  const ToolList tools = read_chat_tools(body);
  generation.tool_choice = read_chat_tool_choice(body, tools);

  Prompt prompt{.tools = generation.tool_choice ? tools.json() : "",
                .template_variables = read_think(body, call)};
  PromptReader reader(call, body);
  OllamaMessages messages(reader);
  for (const Field& message : body["messages"].items(kMostMessages)) {
    if (generation.context_shift) reader.forget_pages();
    prompt.messages.push_back(messages.read(message));
  }
  if (prompt.messages.empty()) body["messages"].refuse("is required, with at least one message");
  const Message& last = prompt.messages.back();
  if (call.service.options.prefill_assistant && last.role == "assistant" && last.tool_calls.empty())
    prompt.ending = Ending::open_message;
  return {std::move(settings), reader.finish(std::move(prompt), body["messages"])};
}

OllamaRequest read_ollama_generate(Call& call) {
  const Field body = call.take_body();
  refuse_unless(body["context"], "[]", "send the earlier turns to /api/chat");
  refuse_unless(body["template"], R"("")", "write the whole prompt, and set raw");
  refuse_unless(body["tools"], "[]", "tools work in /api/chat");
  RequestSettings settings = read_ollama_settings(body, call);
  settings.generation.context_shift = false;

  PromptReader reader(call, body, "images");
  Prompt prompt{.raw = body["raw"].flag_or(false)};
  if (prompt.raw) {
    refuse_unless(body["system"], R"("")", "a raw prompt has no template to put it in");
    refuse_unless(body["think"], "false", "a raw prompt has no template to turn it on");
    settings.generation.separates_reasoning = false;
  } else {
    prompt.template_variables = read_think(body, call);
    if (const std::string system = body["system"].text_or(""); !system.empty())
      prompt.messages.push_back({.role = "system", .parts = {system}});
  }
  const auto read_parts = prompt.raw ? raw_parts : pictures_and_text;
  prompt.messages.push_back({.role = "user", .parts = read_parts(body["images"], body["prompt"], reader)});
  return {std::move(settings), reader.finish(std::move(prompt), body["prompt"])};
}

}  // namespace fovea::server
