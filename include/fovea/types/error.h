#pragma once

#include <stdexcept>
#include <string>

namespace fovea {

/// Every failure that the library reports. what() is one line that names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The machine or the model failed, such as by running out of memory. The request itself may be sound.
class EngineFailure : public Error {
 public:
  using Error::Error;
};

/// The prompt is longer than the context.
class ContextExceeded : public Error {
 public:
  ContextExceeded(const std::string& message, int tokens) : Error(message), prompt_tokens(tokens) {}

  int prompt_tokens;
};

/// The caller asked for the work to stop, through a stop token.
class Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

}  // namespace fovea
