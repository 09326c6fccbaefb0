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

}  // namespace

std::string error_body(const ApiError& error) {
  using Json = nlohmann::json;
  const Json details = {{"code", error.status},
                        {"message", error.what()},
                        {"type", error_type(error.status)},
                        {"param", error.param.empty() ? Json() : Json(error.param)}};
  // A message may quote bytes of the request.
  return Json{{"error", details}}.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace fovea::server
