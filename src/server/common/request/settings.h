#pragma once

#include "fovea/model.h"
#include "server/common/call.h"
#include "server/common/field.h"
#include "server/common/json.h"
#include "server/common/request/repetition.h"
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

  /// For an answer without a grammar. Unset if a flag or the request has chosen a temperature for any answer.
  std::optional<float> default_temperature;

  /// An answer in a fixed form is data, and so is greedy unless someone has chosen a temperature.
  void set_grammar(std::optional<Grammar> grammar);
};

/// Those of a request that asks for nothing.
Settings default_settings(const ApiOptions& options);

/// Refuses a field that would change the answer and is not supported.
Settings read_settings(const Field& body, const Call& call);

/// Unless the server or the request says no.
bool may_speculate(const Field& body, const ApiOptions& options);

/// Under llama-server's names.
Json settings_json(const Settings& settings);

}  // namespace fovea::server
