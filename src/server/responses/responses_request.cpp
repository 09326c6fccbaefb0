#include "server/responses/responses_request.h"

#include "server/common/request/prompt_reader.h"
#include "server/common/request/settings.h"
#include "server/common/request/structure.h"

namespace fovea::server {
namespace {

constexpr int kMostResponseLogprobs = 20;

void refuse_hosted_features(const Field& body) {
  for (const char* key : {"previous_response_id", "conversation", "prompt"})
    refuse_unless(body[key], "null", "the server stores nothing, so send the whole conversation as input");
  refuse_unless(body["background"], "false", "the server stores nothing, so wait for the reply or stream it");
  refuse_unless(body["context_management"], "[]", "truncation can drop the oldest turns instead");
  refuse_unless(body["prompt_cache_options"]["prewarm"], "false", "send a max_output_tokens of 0");
  refuse_unless(body["reasoning"]["mode"], R"("standard")", "a model has one way to reason");
}

/// What else `include` can name belongs to hosted tools and stored items.
std::optional<int> read_included_logprobs(const Field& body) {
  const Field top = body["top_logprobs"];
  const int alternatives = top ? top.integer(0, kMostResponseLogprobs) : 0;
  bool is_wanted = alternatives > 0;
  for (const Field& item : body["include"].items())
    is_wanted |= item.text() == "message.output_text.logprobs";
  return is_wanted ? std::optional(alternatives) : std::nullopt;
}

RequestSettings read_response_settings(const Field& body, const Call& call) {
  RequestSettings settings =
      read_block_settings(body, call, "stop", "put message.output_text.logprobs in include");
  GenerationOptions& generation = settings.generation;
  if (const Field limit = body["max_output_tokens"]) generation.max_tokens = limit.integer(0);
  generation.logprobs = read_included_logprobs(body);
  if (const Field truncation = body["truncation"])
    generation.context_shift = truncation.one_of({"auto", "disabled"}) == "auto";
  if (const Field format = body["text"]["format"])
    hold_answer_to(read_response_format(call, body, format, /*is_nested=*/false), format, body, settings);
  return settings;
}

Json response_echo(const Field& body, const GenerationOptions& generation) {
  const auto as_sent = [&](const char* key, const char* usual) {
    return Json::verbatim(body[key] ? body[key].json() : usual);
  };
  return Json::object({{"instructions", as_sent("instructions", "null")},
                       {"metadata", as_sent("metadata", "{}")},
                       {"reasoning", as_sent("reasoning", "null")},
                       {"text", as_sent("text", R"({"format":{"type":"text"}})")},
                       {"tools", as_sent("tools", "[]")},
                       {"tool_choice", as_sent("tool_choice", R"("auto")")},
                       {"parallel_tool_calls", body["parallel_tool_calls"].flag_or(true)},
                       {"max_output_tokens", generation.max_tokens ? Json(*generation.max_tokens) : Json()},
                       {"temperature", generation.sampling.temperature},
                       {"top_p", generation.sampling.top_p},
                       {"top_logprobs", generation.logprobs.value_or(0)},
                       {"truncation", generation.context_shift ? "auto" : "disabled"},
                       {"previous_response_id", Json()},
                       {"background", false},
                       {"store", false}});
}

}  // namespace

ResponsesRequest read_responses_request(Call& call) {
  const Field body = call.take_body();
  refuse_hosted_features(body);
  RequestSettings settings = read_response_settings(body, call);
  // Codex sends it with every request.
  if (const Field verbosity = body["text"]["verbosity"]; verbosity.text_or("medium") != "medium")
    call.add_notice("text.verbosity has no effect: ask for a length in the instructions");
  ResponsesTools tools(body, call);
  settings.generation.tool_choice =
      read_tool_choice(body, tools.list(), [&](const Field& tool) { return tools.chosen_name(tool); });
  Json echo = response_echo(body, settings.generation);

  Prompt prompt{.tools = settings.generation.tool_choice ? tools.list().json() : "",
                .template_variables = template_variables_of(body, read_effort(body["reasoning"]["effort"]),
                                                            call.service.options)};
  PromptReader reader(call, body);
  prompt.messages = read_responses_input(body, reader, tools, settings.generation.context_shift);
  const Field summary = body["reasoning"].first_of({"summary", "generate_summary"});
  return {std::move(settings), reader.finish(std::move(prompt), body["input"]), std::move(echo),
          std::move(tools), summary.text_or("none") != "none"};
}

}  // namespace fovea::server
