#include "server/api_error.h"
#include <fmt/core.h>
#include "server/common/json.h"

namespace fovea::server {
namespace {

const char* error_type(int status) {
  switch (status) {
    case 401:
      return "authentication_error";
    case 403:
      return "permission_error";
    case 404:
      return "not_found_error";
    case 429:
      return "rate_limit_error";
    case 501:
      return "not_supported_error";
    case 503:
      return "unavailable_error";
    default:
      return status < 500 ? "invalid_request_error" : "server_error";
  }
}

const char* anthropic_error_type(int status) {
  if (status < 500) return error_type(status);
  return status == 503 ? "overloaded_error" : "api_error";
}

}  // namespace

ApiError prompt_too_long(const std::string& field, int tokens, int context) {
  // Clients recognise it by llama-server's words or, like LangChain, by Anthropic's.
  ApiError error(400,
                 fmt::format("{} ({} tokens) exceeds the available context size ({} tokens): the prompt is "
                             "too long; shorten it, or lower image_max_tokens",
                             field, tokens, context),
                 field);
  error.prompt_tokens = tokens;
  error.context = context;
  return error;
}

bool is_bad_input(const Error& error) {
  return dynamic_cast<const ApiError*>(&error) == nullptr &&
         dynamic_cast<const Cancelled*>(&error) == nullptr &&
         dynamic_cast<const EngineFailure*>(&error) == nullptr;
}

bool is_anthropic(const Request& request) {
  return request.path.ends_with("/v1/messages") || request.path.ends_with("/v1/messages/count_tokens");
}

bool is_ollama(const Request& request) {
  return request.path.starts_with("/api/");
}

std::string error_body(const ApiError& error, const Request& request) {
  if (is_ollama(request)) return Json::object({{"error", error.what()}}).text();
  Json details =
      Json::object({{"code", error.status}, {"param", error.param.empty() ? Json() : Json(error.param)}});
  const bool is_too_long = error.context > 0;
  if (is_anthropic(request)) {
    // Agents look for these words, and then shorten the conversation.
    const std::string message = is_too_long ? fmt::format("prompt is too long: {} tokens > {} maximum",
                                                          error.prompt_tokens, error.context)
                                            : error.what();
    details.add("message", message).add("type", anthropic_error_type(error.status));
    return Json::object({{"error", details}, {"type", "error"}}).text();
  }
  details.add("message", error.what())
      .add("type", is_too_long ? "exceed_context_size_error" : error_type(error.status));
  if (is_too_long) details.add("n_prompt_tokens", error.prompt_tokens).add("n_ctx", error.context);
  return Json::object({{"error", details}}).text();
}

void send_error(Exchange& exchange, const ApiError& error) {
  if (error.status == 429 || error.status == 503) exchange.set_header("Retry-After", "1");
  exchange.reply(error.status, "application/json; charset=utf-8", error_body(error, exchange.request()));
}

}  // namespace fovea::server
