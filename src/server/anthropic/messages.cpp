#include "server/anthropic/messages_reply.h"
#include "server/anthropic/messages_request.h"
#include "server/common/endpoints.h"
#include "server/common/job.h"

namespace fovea::server {

void post_message(Call& call) {
  Job job(call);
  auto [settings, prompt, shows_thinking] = read_messages_request(call);
  job.accept({std::move(prompt)}, settings.generation.context_shift);
  MessagesReply reply(call.service.model, call.service.model_id(), shows_thinking);
  call.failure_events = [](const ApiError& error) {
    return Events{Event(Json::verbatim(error_body(error)), "error")};
  };
  job.answer(settings, reply);
}

void post_count_tokens(Call& call) {
  const int tokens = count_input_tokens(call, [&] { return read_messages_request(call).prompt; });
  call.reply(Json::object({{"input_tokens", tokens}}));
}

}  // namespace fovea::server
