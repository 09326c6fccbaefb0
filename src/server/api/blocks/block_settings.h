#pragma once

#include <string_view>

#include "server/api/call.h"
#include "server/api/request/settings.h"

namespace fovea::server {

/// The settings of the chat route, for one answer. `stop_key` is the body's name for the stop strings.
/// Log-probabilities are left to the caller.
Settings read_block_settings(const Field& body, const Service& service, std::string_view stop_key = "stop");

/// Refuses the field if it is given, unless as the JSON value `neutral`.
void refuse_unless(const Field& field, std::string_view neutral, std::string_view reason);

/// Gives the answer a grammar, unless the body has asked for one by another field.
void hold_answer_to(Grammar grammar, const Field& field, const Field& body, Settings& settings);

}  // namespace fovea::server
