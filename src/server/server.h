#pragma once

// The HTTP server. A chat request goes through these files:
//   http/connection.cpp   reads it on the I/O thread, and starts a thread for its handler
//   guard.cpp             checks the API key, origin and host before the body is read
//   routes.cpp            picks the route
//   router/               picks the model, loads it if need be, and turns any exception into an error reply
//   openai/chat.cpp       parses the JSON into a Prompt and GenerationOptions, with common/request/
//   common/job.cpp        tokenises the prompt, waits for a slot and calls Model::generate_choices
//   common/reply/         formats the tokens as server-sent events or as one JSON reply
// anthropic/, responses/, ollama/ and llama/ do the same for their APIs. Batching and the KV cache are the
// engine's job.

#include <functional>
#include <stop_token>

#include "fovea/model.h"
#include "server/http/exchange.h"
#include "server/options.h"

namespace fovea::server {

/// Opens the port and calls `load`, answering 503 until that returns the routes. Serves until a signal has
/// come and the running requests have ended. Returns after SIGTERM, and throws Cancelled after SIGINT.
void serve(const ServerOptions& options, const std::function<Handler(const std::stop_token&)>& load);

/// The handler of all API routes for a loaded model. AccessGuard has already checked the request.
Handler make_routes(Model model, ApiOptions options);
/// The same for all the models on the disk, which load on demand.
Handler make_router_routes(RouterOptions router, ApiOptions options);

}  // namespace fovea::server
