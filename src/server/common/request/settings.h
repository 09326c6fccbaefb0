#pragma once

#include <string_view>

#include "fovea/model.h"
#include "server/common/call.h"
#include "server/common/field.h"
#include "server/common/json.h"
#include "server/common/request/repetition.h"
#include "server/options.h"

namespace fovea::server {

/// A request's sampling and streaming parameters, the same for every API.
struct RequestSettings {
  GenerationOptions generation;  ///< without callbacks
  int choices = 1;               ///< for each prompt
  std::optional<RepetitionRule> repetition;

  bool stream = false;
  bool include_usage = false;
  bool timings_per_token = false;
  bool return_progress = false;

  /// For an answer without a grammar. Unset if a flag or the request has chosen a temperature for any answer.
  std::optional<float> default_temperature;

  /// Structured output uses greedy sampling, unless a flag or the request has set a temperature.
  void set_grammar(std::optional<Grammar> grammar);
};

/// The settings of a request that sets none.
RequestSettings default_settings(const ApiOptions& options);

/// Refuses a field that would change the answer and is not supported.
RequestSettings read_settings(const Field& body, const Call& call);

/// The same for the Responses and Messages APIs, which have one answer and refuse a chat's `logprobs`.
/// `stop_key` is the field with the stop strings.
RequestSettings read_block_settings(const Field& body, const Call& call, std::string_view stop_key,
                                    std::string_view logprobs_advice);

/// Replaces the server's default grammar with that of `field`, which may be none. Refuses `field` if another
/// one has set a grammar too.
void hold_answer_to(std::optional<Grammar> grammar, const Field& field, const Field& body,
                    RequestSettings& settings);

/// From one string or an array of them.
std::vector<std::string> read_stop_strings(const Field& stop);

/// True unless the server or the request turns speculative decoding off.
bool may_speculate(const Field& body, const ApiOptions& options);

/// Under llama-server's names.
Json settings_json(const RequestSettings& settings);

/// What holds where neither a flag nor a request says otherwise.
Sampling default_sampling(const Model& model);

/// `sampling` with the changes that the request asks for.
Sampling read_sampling(const Field& body, Sampling sampling, const Model& model);

Json sampling_json(const Sampling& sampling);

/// Refuses the field if it is given, unless as the JSON value `neutral`.
void refuse_unless(const Field& field, std::string_view neutral, std::string_view reason);

/// Refuses fields of OpenAI, llama-server and vLLM that fovea does not implement, unless they have a neutral
/// value.
void refuse_unsupported(const Field& body);

}  // namespace fovea::server
