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

/// Returns what `work` does. If that finds fault with the request, it throws a 400 for `field`, whose message
/// begins with `subject`.
auto blaming_field(const std::string& field, const std::string& subject, const auto& work) {
  try {
    return work();
  } catch (const ApiError&) {
    throw;
  } catch (const Cancelled&) {
    throw;
  } catch (const EngineFailure&) {
    throw;
  } catch (const Error& error) {
    const std::string message = error.what();
    throw ApiError(400, message.starts_with(subject) ? message : subject + ": " + message, field);
  }
}

auto blaming_field(const std::string& field, const auto& work) {
  return blaming_field(field, field, work);
}

/// OpenAI's error object, with the type that belongs to the status.
std::string error_body(const ApiError& error);

}  // namespace fovea::server
