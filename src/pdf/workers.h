#pragma once

#include <functional>

#include "pdf/protocol.h"

namespace fovea::pdf {

struct WorkerHandlers {
  std::function<void(const RenderRequest&)> prepare;  ///< in this process, so later workers inherit its work
  std::function<void(const RenderRequest&, int reply)> answer;  ///< in the worker
};

/// Ends the program when fovea closes `socket` or dies, even while poppler is stuck in the file. Call it
/// first.
void end_with(int socket);

/// Forks a worker for each request on `socket`, kills those that are cancelled, and reports those that die.
[[noreturn]] void serve_requests(int socket, const WorkerHandlers& handlers);

}  // namespace fovea::pdf
