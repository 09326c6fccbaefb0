#include <memory>

#include "server/common/endpoints.h"
#include "server/common/job.h"
#include "server/responses/responses_reply.h"
#include "server/responses/responses_request.h"

namespace fovea::server {

void post_response(Call& call) {
  Job job(call);
  auto [settings, prompt, echo, tools, wants_summary] = read_responses_request(call);
  job.accept({std::move(prompt)}, settings.generation.context_shift);
  // A failure is told after this function has been left.
  const auto reply = std::make_shared<ResponsesReply>(call.service.model, call.service.model_id(), settings,
                                                      std::move(echo), std::move(tools), wants_summary);
  call.failure_events = [reply](const ApiError& error) { return reply->failure(error); };
  job.answer(settings, *reply);
}

void post_input_tokens(Call& call) {
  const int tokens = count_input_tokens(call, [&] { return read_responses_request(call).prompt; });
  call.reply(Json::object({{"object", "response.input_tokens"}, {"input_tokens", tokens}}));
}

}  // namespace fovea::server
