#include "cli/completion_json.h"

#include <fmt/core.h>

#include <ctime>
#include <nlohmann/json.hpp>
#include <random>

#include "cli/answer.h"
#include "fovea/system.h"

namespace fovea::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string random_id() {
  std::random_device random;
  return fmt::format("chatcmpl-{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

Json token_json(const Model& model, TokenId id, float logprob) {
  const std::string bytes = model.token_bytes(id);
  return {{"id", id},
          {"token", bytes},
          {"bytes", std::vector<unsigned char>(bytes.begin(), bytes.end())},
          {"logprob", logprob}};
}

Json logprobs_json(const Completion& completion, const Model& model) {
  Json content = Json::array();
  for (const GeneratedToken& token : completion.tokens) {
    Json entry = token_json(model, token.id, token.logprob);
    Json& top = entry["top_logprobs"] = Json::array();
    for (const TokenLogprob& likely : token.top) top.push_back(token_json(model, likely.id, likely.logprob));
    content.push_back(std::move(entry));
  }
  return {{"content", std::move(content)}};
}

Json usage_json(const Completion& completion) {
  return {{"prompt_tokens", completion.prompt_tokens},
          {"completion_tokens", completion.tokens.size()},
          {"total_tokens", completion.prompt_tokens + completion.tokens.size()},
          {"prompt_tokens_details", {{"cached_tokens", completion.cached_tokens}}}};
}

double ratio(double numerator, double denominator) {
  return denominator > 0 ? numerator / denominator : 0;
}

Json timings_json(const Completion& completion) {
  const int computed = completion.prompt_tokens - completion.cached_tokens;
  const double speed = tokens_per_second(completion);
  return {{"cache_n", completion.cached_tokens},
          {"prompt_n", computed},
          {"prompt_ms", completion.prompt_seconds * 1000},
          {"prompt_per_token_ms", ratio(completion.prompt_seconds * 1000, computed)},
          {"prompt_per_second", ratio(computed, completion.prompt_seconds)},
          {"predicted_n", completion.tokens.size()},
          {"predicted_ms", completion.generation_seconds * 1000},
          {"predicted_per_token_ms", ratio(1000, speed)},
          {"predicted_per_second", speed}};
}

}  // namespace

std::string completion_json(const Completion& completion, const Model& model, const std::string& model_name,
                            bool with_logprobs) {
  Json choice = {{"index", 0},
                 {"finish_reason", completion.finish_reason == FinishReason::stop ? "stop" : "length"},
                 {"message", {{"role", "assistant"}, {"content", completion.text}}}};
  if (with_logprobs) choice["logprobs"] = logprobs_json(completion, model);

  const Json reply = {{"id", random_id()},
                      {"object", "chat.completion"},
                      {"created", std::time(nullptr)},
                      {"model", model_name},
                      {"system_fingerprint", "fovea-" + version()},
                      {"choices", Json::array({std::move(choice)})},
                      {"usage", usage_json(completion)},
                      {"timings", timings_json(completion)}};
  // A token may hold part of a character; its `bytes` stay exact.
  return reply.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace fovea::cli
