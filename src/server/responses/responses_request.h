#pragma once

#include "server/common/request/prompt_reader.h"
#include "server/common/request/settings.h"
#include "server/responses/responses_tools.h"

namespace fovea::server {

/// A body of OpenAI's Responses API.
struct ResponsesRequest {
  RequestSettings settings;
  NamedPrompt prompt;
  Json echo;  ///< an object of the fields that every response repeats
  ResponsesTools tools;
  bool wants_summary = false;
};

ResponsesRequest read_responses_request(Call& call);

/// `instructions` and `input`. With `may_shift`, earlier turns need not fit the context.
std::vector<Message> read_responses_input(const Field& body, PromptReader& reader,
                                          const ResponsesTools& tools, bool may_shift);

}  // namespace fovea::server
