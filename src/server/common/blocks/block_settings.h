#pragma once

#include <optional>
#include <string_view>

#include "server/common/call.h"
#include "server/common/request/settings.h"

namespace fovea::server {

/// The settings of the chat route, for one answer. `stop_key` is the body's name for the stop strings.
/// Log-probabilities are left to the caller.
Settings read_block_settings(const Field& body, const Call& call, std::string_view stop_key = "stop");

/// Refuses the fields by which a chat asks for log-probabilities.
void refuse_chat_logprobs(const Field& body, std::string_view reason);

/// Replaces the server's default grammar, with none for plain text. Refuses `field` if the body has asked for
/// a grammar by another one too.
void hold_answer_to(std::optional<Grammar> grammar, const Field& field, const Field& body,
                    Settings& settings);

}  // namespace fovea::server
