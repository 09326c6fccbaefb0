#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "fovea/types/error.h"

namespace fovea::server {

enum class ErrorStyle : std::uint8_t { openai, anthropic };

/// That of the API which the path belongs to, with or without a prefix.
ErrorStyle error_style(std::string_view path);

/// A refusal, as the client gets it.
class ApiError : public Error {
 public:
  ApiError(int http_status, const std::string& message, std::string field = "")
      : Error(message), status(http_status), param(std::move(field)) {}

  int status;
  std::string param;  ///< the request's field at fault, such as messages[0].content[1].image_url.url
  ErrorStyle style = ErrorStyle::openai;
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

/// The error object of its style, with the type that belongs to the status.
std::string error_body(const ApiError& error);

}  // namespace fovea::server
