#include "server/common/endpoints.h"
#include "server/common/job.h"
#include "server/llama/native.h"
#include "server/openai/chat.h"
#include "server/openai/text.h"

namespace fovea::server {
namespace {

/// The text of the assistant's message that the answer continues, if it does.
std::string prefill_of(const Prompt& prompt) {
  const Message& last = prompt.messages.back();
  std::string prefill;
  if (prompt.ending != Ending::open_message || last.role != "assistant") return prefill;
  for (const Part& part : last.parts) {
    if (const auto* text = std::get_if<std::string>(&part)) prefill += *text;
  }
  return prefill;
}

/// Gives the job its prompts. The body, with its images in base64, is freed before the wait for a slot.
Settings read_chat(Call& call, Job& job) {
  const Field body = call.take_body();
  Settings settings = read_settings(body, call);
  PromptReader reader(call, body);
  job.accept({reader.chat()}, settings.generation.context_shift);
  settings.generation.tool_choice = reader.tool_choice();
  return settings;
}

Settings read_raw(Call& call, Job& job, const Field& body) {
  Settings settings = read_settings(body, call);
  settings.generation.separates_reasoning = false;
  if (const Field choice = body["tool_choice"];
      choice && !choice.equals(R"("auto")") && !choice.equals(R"("none")"))
    choice.refuse("works only in a chat");
  job.accept(PromptReader(call, body).raw_prompts(body["prompt"]));
  return settings;
}

}  // namespace

void post_chat_completion(Call& call) {
  Job job(call);
  const Settings settings = read_chat(call, job);
  ChatReply reply(call.service.model, call.service.model_id(), settings, prefill_of(job.prompt(0)));
  job.answer(settings, reply);
}

void post_text_completion(Call& call) {
  Job job(call);
  const Settings settings = read_raw(call, job, call.take_body());
  TextReply reply(call.service.model, call.service.model_id(), settings);
  job.answer(settings, reply);
}

void post_native_completion(Call& call) {
  Job job(call);
  const Field body = call.take_body();
  const Settings settings = read_raw(call, job, body);
  NativeReply reply(call.service, job, settings, body);
  job.answer(settings, reply);
}

}  // namespace fovea::server
