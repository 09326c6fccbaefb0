#pragma once

#include "server/common/request/prompt_reader.h"
#include "server/common/request/settings.h"

namespace fovea::server {

/// A body of Anthropic's Messages API.
struct MessagesRequest {
  RequestSettings settings;
  NamedPrompt prompt;
  bool shows_thinking = true;
};

MessagesRequest read_messages_request(Call& call);

/// `system` and `messages`. With `may_shift`, earlier turns need not fit the context.
std::vector<Message> read_messages_input(const Field& body, PromptReader& reader, bool may_shift);

}  // namespace fovea::server
