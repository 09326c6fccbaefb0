#include "server/api_error.h"

#include <nlohmann/json.hpp>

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

ErrorStyle error_style(std::string_view path) {
  const bool is_anthropic = path.ends_with("/v1/messages") || path.ends_with("/v1/messages/count_tokens");
  return is_anthropic ? ErrorStyle::anthropic : ErrorStyle::openai;
}

std::string error_body(const ApiError& error) {
  using nlohmann::json;
  const bool is_anthropic = error.style == ErrorStyle::anthropic;
  json body = {{"error",
                {{"code", error.status},
                 {"message", error.what()},
                 {"type", is_anthropic ? anthropic_error_type(error.status) : error_type(error.status)},
                 {"param", error.param.empty() ? json() : json(error.param)}}}};
  if (is_anthropic) body["type"] = "error";
  // A message may quote bytes of the request.
  return body.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace fovea::server
