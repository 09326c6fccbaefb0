#include "server/api/endpoints/endpoints.h"
#include "server/api/job.h"
#include "server/api/messages/messages_reply.h"
#include "server/api/messages/messages_request.h"

namespace fovea::server {
namespace {

int count_message_tokens(Call& call) {
  Job job(call);  // it needs no slot, but it may download images
  job.accept({read_messages_request(call).prompt}, /*may_shift=*/true);
  return job.prompt_tokens();
}

}  // namespace

void post_message(Call& call) {
  Job job(call);
  auto [settings, prompt, shows_thinking] = read_messages_request(call);
  job.accept({std::move(prompt)}, settings.generation.context_shift);
  MessagesReply reply(call.service.model_id(), shows_thinking);
  call.failure_events = [](const ApiError& error) {
    return Events{Event(Json::verbatim(error_body(error)), "error")};
  };
  job.answer(settings, reply);
}

void post_count_tokens(Call& call) {
  call.reply(Json::object({{"input_tokens", count_message_tokens(call)}}));
}

}  // namespace fovea::server
