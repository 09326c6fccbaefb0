#pragma once

#include <stdexcept>

namespace fovea {

/// Every failure that the library reports. what() is one line that names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller asked for the work to stop, through a stop token.
class Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

}  // namespace fovea
