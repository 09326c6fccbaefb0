#pragma once

#include "fovea/model.h"
#include "server/api/field.h"
#include "server/api/json.h"
#include "server/api/request/repetition.h"
#include "server/options.h"

namespace fovea::server {

/// How to answer a request's prompts, whichever route it came by.
struct Settings {
  GenerationOptions generation;  ///< without callbacks
  int choices = 1;               ///< for each prompt
  std::optional<RepetitionRule> repetition;

  bool stream = false;
  bool include_usage = false;
  bool timings_per_token = false;
  bool return_progress = false;
};

/// Refuses a field that would change the answer and is not supported.
Settings read_settings(const Field& body, const Model& model, const ApiOptions& options);

/// Unless the server or the request says no.
bool may_speculate(const Field& body, const ApiOptions& options);

/// Under llama-server's names.
Json settings_json(const Settings& settings);

}  // namespace fovea::server
