#pragma once

#include <string>

#include "server/http/exchange.h"
#include "server/remedies.h"

namespace fovea::server {

/// An HTTP error, as the client gets it.
class ApiError : public Error {
 public:
  ApiError(int http_status, const std::string& message, std::string field = "")
      : Error(message), status(http_status), param(std::move(field)) {}

  int status;
  std::string param;  ///< the request's field at fault, such as messages[0].content[1].image_url.url
  // Set only by prompt_too_long.
  int prompt_tokens = 0;
  int context = 0;
};

ApiError prompt_too_long(const std::string& field, int tokens, int context);

/// Whether it is a library error that the request caused, and that has no HTTP status yet.
bool is_bad_input(const Error& error);

/// Returns what `work` returns. Bad input becomes a 400 for `field`, whose message begins with `subject`.
auto blaming_field(const std::string& field, const std::string& subject, const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (!is_bad_input(error)) throw;
    const std::string message = client_message(error);
    throw ApiError(400, message.starts_with(subject) ? message : subject + ": " + message, field);
  }
}

auto blaming_field(const std::string& field, const auto& work) {
  return blaming_field(field, field, work);
}

bool is_anthropic(const Request& request);
bool is_ollama(const Request& request);

/// The error object, in Anthropic's or Ollama's form on their routes and in OpenAI's on the others.
std::string error_body(const ApiError& error, const Request& request);

/// Replies with the error's status and body.
void send_error(Exchange& exchange, const ApiError& error);

}  // namespace fovea::server
