#include "cli/bench/peer.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <nlohmann/json.hpp>

#include "checkpoint/http.h"
#include "cli/interrupt.h"
#include "cli/stopwatch.h"

namespace fovea::cli {
namespace {

using Json = nlohmann::json;

std::string base64(const std::string& bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  const int length =
      EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                      reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  text.resize(length);
  return text;
}

std::string chat_endpoint(std::string url) {
  while (url.ends_with('/')) url.pop_back();
  return url + (url.ends_with("/v1") ? "" : "/v1") + "/chat/completions";
}

Sample read_sample(const std::string& url, const std::string& body, double wall_seconds, int tokens) {
  try {
    const Json reply = Json::parse(body);
    const int generated = reply.at("timings").at("predicted_n");
    const double generation_seconds = reply.at("timings").at("predicted_ms").get<double>() / 1000;
    if (generated != tokens) {
      throw Error(
          fmt::format("{} generated {} of {} tokens; its context may be too small", url, generated, tokens));
    }
    if (generation_seconds <= 0 || generation_seconds >= wall_seconds) {
      throw Error(fmt::format("{} reports {:.3f} s of generation in a request that took {:.3f} s", url,
                              generation_seconds, wall_seconds));
    }
    // llama-server starts this clock at its first token, as fovea does.
    return {.prompt_tokens = reply.at("usage").at("prompt_tokens"),
            .first_token_seconds = wall_seconds - generation_seconds,
            .tokens_per_second = (generated - 1) / generation_seconds};
  } catch (const Json::exception&) {
    throw Error(fmt::format("{} did not reply with llama-server's usage and timings", url));
  }
}

Sample time_request(const std::string& url, const Json& content, int tokens) {
  const Json request = {{"messages", Json::array({{{"role", "user"}, {"content", content}}})},
                        {"max_tokens", tokens},
                        {"temperature", 0},
                        {"ignore_eos", true},
                        {"cache_prompt", false}};
  const std::string body = request.dump(-1, ' ', false, Json::error_handler_t::replace);
  return interruptible([&](const std::stop_token& stop) {
    const Stopwatch wall;
    const std::string reply = http_post_json(chat_endpoint(url), body, stop);
    return read_sample(url, reply, wall.seconds(), tokens);
  });
}

}  // namespace

void check_peer(const std::string& url) {
  time_request(url, "Hello.", 2);
}

Sample time_peer(const std::string& url, const Question& question) {
  if (question.png.empty()) return time_request(url, question.text, question.tokens);
  const Json image = {{"type", "image_url"},
                      {"image_url", {{"url", "data:image/png;base64," + base64(question.png)}}}};
  const Json text = {{"type", "text"}, {"text", question.text}};
  return time_request(url, Json::array({image, text}), question.tokens);
}

}  // namespace fovea::cli
