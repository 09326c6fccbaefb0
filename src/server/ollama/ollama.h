#pragma once

// Ollama's API. chat.cpp and embed.cpp run a model, and models.cpp describes the models.
// Call writes their streams as NDJSON, and api_error.cpp gives their errors Ollama's form.

#include <chrono>
#include <functional>
#include <string>

#include "base/stopwatch.h"
#include "server/router/router_call.h"

namespace fovea::server {

/// What the reply to a request that runs a model says about that request.
struct OllamaReceipt {
  std::string model;  ///< as the request named it
  Stopwatch since_arrival;
  double load_seconds = 0;

  /// Adds the model, and the times so far.
  Json sign(Json reply) const;
};

/// Sets `name` and `keep_alive`.
ModelChoice read_ollama_choice(const Field& body);

/// Waits for the model that the body names, and has `route` answer with it.
void answer_as_ollama(RouterCall& call, const std::function<void(Call&, const OllamaReceipt&)>& route);

/// Adds a notice for each of a body's `options` that has no effect here.
void note_idle_options(const Field& options, Call& call);

/// Whether its chat template knows of reasoning.
bool can_think(std::string_view chat_template);

/// Ollama's durations are whole nanoseconds.
Json nanoseconds_json(double seconds);
/// In RFC 3339's form.
Json timestamp_json(std::chrono::system_clock::time_point time);

}  // namespace fovea::server
