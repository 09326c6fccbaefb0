#include "cli/bench/timing.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/stopwatch.h"
#include "cli/interrupt.h"
#include "net/http.h"
#include "server/media/base64.h"

namespace fovea::cli {
namespace {

using Json = nlohmann::json;

struct PeerReply {
  RunTiming sample;
  std::string version;
  std::string model;
};

std::string chat_endpoint(std::string url) {
  while (url.ends_with('/')) url.pop_back();
  return url + (url.ends_with("/v1") ? "" : "/v1") + "/chat/completions";
}

Json user_content(const BenchPrompt& question) {
  if (question.pngs.empty() && question.video.empty()) return question.text;
  Json parts = Json::array();
  if (!question.video.empty())
    parts.push_back(
        {{"type", "input_video"}, {"input_video", {{"data", server::encode_base64(question.video)}}}});
  for (const std::string& png : question.pngs) {
    parts.push_back({{"type", "image_url"}, {"image_url", {{"url", server::data_url("image/png", png)}}}});
  }
  parts.push_back({{"type", "text"}, {"text", question.text}});
  return parts;
}

std::string request_body(const BenchPrompt& question) {
  Json messages = Json::array();
  if (!question.system.empty()) messages.push_back({{"role", "system"}, {"content", question.system}});
  messages.push_back({{"role", "user"}, {"content", user_content(question)}});
  const Json request = {
      {"messages", messages}, {"max_tokens", question.tokens},       {"temperature", 0},
      {"ignore_eos", true},   {"cache_prompt", question.uses_cache}, {"speculative.n_max", 0}};
  return request.dump(-1, ' ', false, Json::error_handler_t::replace);
}

RunTiming read_sample(const std::string& url, const Json& reply, double wall_seconds, int tokens) {
  const Json& timings = reply.at("timings");
  const int generated = timings.at("predicted_n");
  const double generation_seconds = timings.at("predicted_ms").get<double>() / 1000;
  if (generated != tokens) {
    fail("{} generated {} of {} tokens; its context may be too small", url, generated, tokens);
  }
  if (generation_seconds <= 0 || generation_seconds >= wall_seconds) {
    fail("{} reports {:.3f} s of generation in a request that took {:.3f} s", url, generation_seconds,
         wall_seconds);
  }
  if (timings.value("draft_n", 0) > 0) fail("{} drafted tokens; start it with speculation off", url);
  // llama-server starts this clock at its first token, as fovea does.
  return {.prompt_tokens = reply.at("usage").at("prompt_tokens"),
          .first_token_seconds = wall_seconds - generation_seconds,
          .generation_seconds = generation_seconds,
          .tokens_per_second = (generated - 1) / generation_seconds};
}

std::string text_or_nothing(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

PeerReply ask_peer(const std::string& url, const BenchPrompt& question) {
  const std::string request = request_body(question);
  return interruptible([&](const std::stop_token& stop) {
    const Stopwatch wall;
    const std::string body = http_post_json(chat_endpoint(url), request, stop);
    const double seconds = wall.seconds();
    try {
      const Json reply = Json::parse(body);
      return PeerReply{.sample = read_sample(url, reply, seconds, question.tokens),
                       .version = text_or_nothing(reply, "system_fingerprint"),
                       .model = text_or_nothing(reply, "model")};
    } catch (const Json::exception&) {
      fail("{} did not reply with llama-server's usage and timings", url);
    }
  });
}

}  // namespace

Contender greet_peer(const PeerAddress& address) {
  const PeerReply reply = ask_peer(address.url, {.text = "Hello.", .tokens = 2});
  return {.name = address.name, .url = address.url, .version = reply.version, .model = reply.model};
}

RunTiming time_peer(const std::string& url, const BenchPrompt& question) {
  return ask_peer(url, question).sample;
}

}  // namespace fovea::cli
