#include "documents/questions/asker.h"

#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/utf8.h"
#include "documents/folder/input.h"
#include "documents/paced_tasks.h"

namespace fovea::documents {
namespace {

std::string sampling_settings(const Sampling& sampling) {
  std::string text =
      fmt::format("penalties {} {} {} {}\n", sampling.repeat_penalty, sampling.presence_penalty,
                  sampling.frequency_penalty, sampling.repeat_last_n);
  if (sampling.temperature > 0) {
    text += fmt::format("draw {} {} {} {} {}\n", sampling.temperature, sampling.top_k, sampling.top_p,
                        sampling.min_p, sampling.seed ? fmt::to_string(*sampling.seed) : "random");
  }
  for (const LogitBias& entry : sampling.logit_bias)
    text += fmt::format("bias {} {}\n", entry.id, entry.bias);
  return text;
}

void require_whole_answer(const Completion& completion) {
  if (completion.finish_reason == FinishReason::context_full)
    fail({remedy::raise(Setting::context)}, "the answer is incomplete, since the context is full");
  if (completion.finish_reason != FinishReason::stop)
    fail("the answer is incomplete after the limit of {} tokens", completion.tokens.size());
  if (!completion.stop_string.empty()) fail("the answer is incomplete, since a stop string ended it");
}

}  // namespace

Asker::Asker(Model model, Question question) : model_(std::move(model)), question_(std::move(question)) {
  if (!model_.info().reads_images) fail("this model reads no images");
  if (!question_.schema.empty() && !question_.gbnf.empty()) fail("give a schema or a grammar, not both");
  require_utf8(question_.text, "the prompt");
  require_utf8(question_.system, "the system message");
  grammar_ = question_.options.grammar;
  if (!question_.gbnf.empty()) grammar_ = Grammar::from_gbnf(question_.gbnf);

  prompt_.image_budget = question_.image_budget;
  prompt_.adapter_scales = question_.adapter_scales;
  prompt_.template_variables = question_.template_variables;
  if (!question_.system.empty()) prompt_.messages.push_back({"system", {question_.system}});
  prompt_.messages.push_back({"user"});
  if (!question_.text.empty()) prompt_.messages.back().parts.emplace_back(question_.text);
  if (question_.schema.empty()) return;
  grammar_ = Grammar::from_json_schema(question_.schema);
  prompt_ = with_schema(std::move(prompt_), question_.schema);
  question_.options.logprobs = question_.options.logprobs.value_or(0);
  question_.options.separates_reasoning = true;  // or the text would not be JSON
}

Answer Asker::ask(const Part& picture, const PageEvents& events, const std::stop_token& stop) const {
  Prompt prompt = prompt_;
  std::vector<Part>& parts = prompt.messages.back().parts;
  parts.emplace(parts.begin(), picture);

  GenerationOptions options = question_.options;
  options.grammar = grammar_;
  options.stop = stop;
  options.on_progress = events.on_progress;
  options.on_delta = [&](const Delta& delta) {
    if (events.on_token) events.on_token(static_cast<int>(delta.so_far.tokens.size()));
  };
  Answer answer{Model(model_).generate(prompt, options)};
  std::string& text = answer.completion.text;
  // Some templates end in "Assistant:" and leave the space after it to the model.
  if (!grammar_ && text.starts_with(' ')) text.erase(0, 1);
  if (grammar_) require_whole_answer(answer.completion);
  if (question_.schema.empty()) return answer;
  answer.fields = field_confidences(model_, answer.completion);
  if (answer.fields.empty()) fail("the answer cannot be read as JSON: {}", excerpt(text));
  return answer;
}

std::string Asker::settings() const {
  const GenerationOptions& options = question_.options;
  if (options.grammar || options.choose_token || options.cuts_answer)
    fail("a journal cannot record a compiled grammar, choose_token or cuts_answer");
  std::string text;
  const auto add = [&](std::string_view name, std::string_view value) {
    text += fmt::format("{} {}\n", name, json_string(value));
  };
  for (const Message& message : prompt_.messages) {
    for (const Part& part : message.parts) add(message.role, std::get<std::string>(part));
  }
  add("schema", question_.schema.empty() ? "" : JsonDocument(question_.schema).root().dump());
  add("grammar", question_.gbnf);
  add("variables", question_.template_variables);
  for (const float scale : question_.adapter_scales) add("adapter", fmt::to_string(scale));
  for (const std::string& stop : options.stop_strings) add("stop", stop);
  const ImageBudget& budget = question_.image_budget;
  return text + sampling_settings(options.sampling) +
         fmt::format("image tokens {} {} {}\ntokens {} {}\nreasoning {} {}\n", budget.min_tokens.value_or(0),
                     budget.max_tokens.value_or(0), budget.low_detail, options.max_tokens.value_or(-1),
                     options.ignore_stop_tokens, options.separates_reasoning,
                     options.reasoning_budget.value_or(-1));
}

void ask_each(const Model& model, const Question& question, const std::function<std::optional<Part>()>& next,
              const std::function<void(Answer)>& on_answer, const PipelineOptions& options,
              const std::stop_token& stop) {
  const Asker asker(model, question);
  const JobInput unnamed{.path = "the picture"};
  const auto next_task = [&]() -> PacedTask {
    std::optional<Part> picture;
    const std::optional<Error> unopened = failure_of(unnamed, [&] { picture = next(); });
    if (!picture && !unopened) return {};
    return [&, picture, unopened](const Pacing& paced, const std::stop_token& stopping) -> Delivery {
      Answer answer{.failure = unopened};
      if (picture)
        answer.failure = failure_of(unnamed, [&] { answer = asker.ask(*picture, paced({}), stopping); });
      return [&on_answer, done = std::move(answer)]() mutable { on_answer(std::move(done)); };
    };
  };
  run_paced(next_task, options, stop);
}

}  // namespace fovea::documents
