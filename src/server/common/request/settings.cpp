#include "server/common/request/settings.h"

#include <fmt/core.h>

#include "server/common/request/prompt_reader.h"
#include "server/common/request/structure.h"

namespace fovea::server {
namespace {

constexpr std::size_t kMostStopStrings = 256;
constexpr std::size_t kLongestStopString = 1024;
constexpr std::size_t kMostStopBytes = 16384;  // every answer of /completion repeats them
constexpr int kMostTopLogprobs = 20;
constexpr int kMostAlternatives = 100;

std::string read_prediction(const Field& prediction) {
  prediction["type"].one_of({"content"});
  const Field content = prediction["content"];
  if (!content.is_text() && !content.is_array()) content.refuse("must be a string or an array of text parts");
  std::string text = content.is_text() ? content.text() : "";
  for (const Field& part : content.is_text() ? std::vector<Field>() : content.items()) {
    part["type"].one_of({"text"});
    text += part["text"].text();
  }
  TextAllowance().spend(text.size(), content);
  return text;
}

/// `logprobs` is a flag in a chat and a count in a text completion; `n_probs` is llama-server's count.
std::optional<int> read_logprobs(const Field& body) {
  const Field logprobs = body["logprobs"];
  if (logprobs.is_number()) return logprobs.integer(0, kMostAlternatives);
  const Field top = body["top_logprobs"];
  const int alternatives = top ? top.integer(0, kMostTopLogprobs) : kMostTopLogprobs;
  if (logprobs.flag_or(false)) return alternatives;
  if (top && alternatives > 0) top.refuse("needs logprobs to be true");
  if (const Field count = body["n_probs"]; count && !count.equals("0"))
    return count.integer(1, kMostAlternatives);
  return std::nullopt;
}

RequestSettings read_common_settings(const Field& body, const Call& call, std::string_view stop_key) {
  const Model& model = call.service.model;
  const ApiOptions& options = call.service.options;
  refuse_unsupported(body);
  RequestSettings settings = default_settings(options);
  settings.stream = body["stream"].flag_or(false);
  settings.include_usage = body["stream_options"]["include_usage"].flag_or(false);
  settings.timings_per_token = body["timings_per_token"].flag_or(false);
  settings.return_progress = body["return_progress"].flag_or(false);
  if (const Field count = body.first_of({"n_cmpl", "n"}))
    settings.choices = count.integer(1, options.parallel);
  if (const Field best_of = body["best_of"]; best_of && best_of.integer(1) > settings.choices)
    best_of.refuse("is not supported above n");
  settings.repetition = read_repetition_rule(body["repetition_detection"], model.info().context);

  GenerationOptions& generation = settings.generation;
  generation.sampling = read_sampling(body, options.defaults.sampling, model);
  // A list of samplers may change it too.
  if (body["temperature"] || generation.sampling.temperature != options.defaults.sampling.temperature)
    settings.default_temperature.reset();
  const Field limit = body.first_of({"n_predict", "max_completion_tokens", "max_tokens"});
  if (limit && limit.integer(-1) >= 0) generation.max_tokens = limit.integer(0);
  if (const Field stop = body[stop_key]) generation.stop_strings = read_stop_strings(stop);
  generation.ignore_stop_tokens = body["ignore_eos"].flag_or(generation.ignore_stop_tokens);
  generation.use_cache = body["cache_prompt"].flag_or(generation.use_cache);
  generation.cache_salt = call.cache_salt(body);
  generation.speculate = may_speculate(body, options);
  if (const Field prediction = body["prediction"]) generation.prediction = read_prediction(prediction);
  settings.set_grammar(read_grammar(call, body, generation.grammar));
  if (const Field format = body["reasoning_format"]) generation.separates_reasoning = format.text() != "none";
  const Field budget =
      body.first_of({"reasoning_budget_tokens", "thinking_budget_tokens", "thinking_token_budget"});
  if (budget && budget.integer(-1) >= 0) generation.reasoning_budget = budget.integer(0);
  return settings;
}

}  // namespace

std::vector<std::string> read_stop_strings(const Field& stop) {
  std::vector<std::string> strings;
  std::size_t bytes = 0;
  for (const Field& item : stop.is_text() ? std::vector{stop} : stop.items(kMostStopStrings)) {
    bytes += item.short_text(kLongestStopString).size();
    if (bytes > kMostStopBytes) stop.refuse(fmt::format("must be at most {} bytes in all", kMostStopBytes));
    if (!item.text().empty()) strings.push_back(item.text());
  }
  return strings;
}

bool may_speculate(const Field& body, const ApiOptions& options) {
  const Field most = body["speculative.n_max"];
  return (!most || most.integer(0) > 0) && options.defaults.speculate;
}

void RequestSettings::set_grammar(std::optional<Grammar> grammar) {
  if (default_temperature) generation.sampling.temperature = grammar ? 0 : *default_temperature;
  generation.grammar = std::move(grammar);
}

RequestSettings default_settings(const ApiOptions& options) {
  RequestSettings settings{.generation = options.defaults};
  if (!options.has_temperature_flag) settings.default_temperature = options.defaults.sampling.temperature;
  settings.set_grammar(options.defaults.grammar);
  return settings;
}

RequestSettings read_settings(const Field& body, const Call& call) {
  RequestSettings settings = read_common_settings(body, call, "stop");
  settings.generation.logprobs = read_logprobs(body);
  return settings;
}

RequestSettings read_block_settings(const Field& body, const Call& call, std::string_view stop_key,
                                    std::string_view logprobs_advice) {
  for (const char* key : {"n", "n_cmpl"}) refuse_unless(body[key], "1", "this API has one answer");
  if (stop_key != "stop" && body["stop"]) body["stop"].refuse(fmt::format("is called {} here", stop_key));
  refuse_unless(body["logprobs"], "false", logprobs_advice);
  refuse_unless(body["n_probs"], "0", logprobs_advice);
  return read_common_settings(body, call, stop_key);
}

void hold_answer_to(std::optional<Grammar> grammar, const Field& field, const Field& body,
                    RequestSettings& settings) {
  const Field other = body.first_of({"json_schema", "grammar", "response_format"});
  if (!other || !settings.generation.grammar) return settings.set_grammar(std::move(grammar));
  if (grammar) field.refuse("cannot be combined with " + other.name());  // some clients always send "text"
}

Json settings_json(const RequestSettings& settings) {
  const GenerationOptions& generation = settings.generation;
  return sampling_json(generation.sampling)
      .add("max_tokens", generation.max_tokens.value_or(-1))
      .add("n_predict", generation.max_tokens.value_or(-1))
      .add("ignore_eos", generation.ignore_stop_tokens)
      .add("n_probs", generation.logprobs.value_or(0))
      .add("stream", settings.stream)
      .add("timings_per_token", settings.timings_per_token);
}

}  // namespace fovea::server
