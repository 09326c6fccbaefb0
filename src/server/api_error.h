#pragma once

#include <string>
#include <utility>

#include "fovea/types/error.h"

namespace fovea::server {

/// A refusal, as the client gets it.
class ApiError : public Error {
 public:
  ApiError(int http_status, const std::string& message, std::string field = "")
      : Error(message), status(http_status), param(std::move(field)) {}

  int status;
  std::string param;  ///< the request's field at fault, such as messages[0].content[1].image_url.url
};

/// OpenAI's error object, with the type that belongs to the status.
std::string error_body(const ApiError& error);

}  // namespace fovea::server
