#pragma once

#include <functional>
#include <stop_token>

#include "server/http/exchange.h"
#include "server/options.h"

namespace fovea::server {

/// Opens the port and calls `load`, answering 503 until that returns the routes. Serves until a signal has
/// come and the running requests have ended. Returns after SIGTERM, and throws Cancelled after SIGINT.
void serve(const ServerOptions& options, const std::function<Handler(const std::stop_token&)>& load);

}  // namespace fovea::server
