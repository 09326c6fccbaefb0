#pragma once

#include <functional>

#include "pdf/protocol.h"

namespace fovea::pdf {

struct Handlers {
  std::function<void(const Request&)> prepare;  ///< in this process, so later workers inherit its work
  std::function<void(const Request&, int reply)> answer;  ///< in the worker
};

/// Ends the program when fovea closes `socket` or dies, even while poppler is stuck in the file. Call it
/// first.
void end_with(int socket);

/// Forks a worker for each request on `socket`, kills those that are cancelled, and reports those that die.
[[noreturn]] void serve_requests(int socket, const Handlers& handlers);

}  // namespace fovea::pdf
