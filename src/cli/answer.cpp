#include "cli/answer.h"

#include <fmt/core.h>

#include <utility>

#include "base/error_context.h"
#include "cli/files.h"
#include "cli/interrupt.h"
#include "cli/streams.h"
#include "server/common/json.h"
#include "server/remedies.h"

namespace fovea::cli {
namespace {

Sampling override_sampling(Sampling sampling, const SamplingFlags& flags) {
  sampling.temperature = flags.temperature.value_or(sampling.temperature);
  sampling.top_k = flags.top_k.value_or(sampling.top_k);
  sampling.top_p = flags.top_p.value_or(sampling.top_p);
  sampling.min_p = flags.min_p.value_or(sampling.min_p);
  sampling.repeat_penalty = flags.repeat_penalty.value_or(sampling.repeat_penalty);
  sampling.repeat_last_n = flags.repeat_last_n.value_or(sampling.repeat_last_n);
  sampling.presence_penalty = flags.presence_penalty.value_or(sampling.presence_penalty);
  sampling.frequency_penalty = flags.frequency_penalty.value_or(sampling.frequency_penalty);
  if (flags.seed >= 0) sampling.seed = flags.seed;
  return sampling;
}

}  // namespace

GenerationOptions generation_options(const AnswerFlags& flags, GenerationOptions options) {
  options.sampling = override_sampling(options.sampling, flags.sampling);
  if (flags.max_tokens >= 0) options.max_tokens = flags.max_tokens;
  options.stop_strings = flags.stop_strings;
  options.ignore_stop_tokens = flags.ignore_stop_tokens;
  options.speculate = flags.speculate;
  options.separates_reasoning = flags.separates_reasoning;
  options.reasoning_budget = flags.reasoning_budget;
  return options;
}

std::string template_variables(const AnswerFlags& flags) {
  server::Json variables = server::Json::object();
  if (flags.thinks) variables.add("enable_thinking", *flags.thinks);
  if (!flags.effort.empty()) variables.add("reasoning_effort", flags.effort);
  return variables.text();
}

GrammarSource read_grammar(const GrammarFlag& flag) {
  if (flag.compile == nullptr) return {};
  const std::string text = flag.is_file ? read_text(flag.value) : flag.value;
  const std::string name = flag.is_file ? input_name(flag.value) : flag.name;
  return {text, flag.compile == &Grammar::from_json_schema,
          naming_errors(name, [&] { return flag.compile(text); })};
}

Message user_message(std::vector<Part> attached, const std::string& text) {
  Message message{"user", std::move(attached)};
  if (!text.empty()) message.parts.emplace_back(text);
  return message;
}

Completion generate(Model& model, const Prompt& prompt, GenerationOptions options, Reporter& reporter) {
  const PreparedPrompt prepared = model.prepare(prompt);
  for (const std::string& notice : prepared.cost().notices) reporter.note_once(server::with_its_flag(notice));
  options.on_progress = [&](const Progress& progress) { reporter.show(progress); };
  Completion completion = interruptible([&](const std::stop_token& stop) {
    options.stop = stop;
    return model.generate(prepared, options);
  });
  reporter.erase_bar();
  reporter.release();
  return completion;
}

Completion print_answer(Model& model, const Prompt& prompt, GenerationOptions options, Reporter& reporter,
                        std::string& printed) {
  // Some templates end in "Assistant:" and leave the space after it to the model.
  bool may_skip_space = !prompt.raw && !options.grammar;
  options.on_delta = [&](const Delta& delta) {
    if (!delta.reasoning.empty()) reporter.show_reasoning(delta.reasoning);
    std::string_view text = delta.text;
    if (text.empty()) return;
    if (std::exchange(may_skip_space, false) && text.front() == ' ') text.remove_prefix(1);
    reporter.erase_bar();
    reporter.release();
    write_output(text);
    printed += text;
  };
  try {
    Completion completion = generate(model, prompt, std::move(options), reporter);
    if (!printed.ends_with('\n')) write_output("\n");
    return completion;
  } catch (const Error&) {
    reporter.erase_bar();
    if (!printed.empty() && !printed.ends_with('\n')) write_output("\n");
    throw;
  }
}

double tokens_per_second(const Completion& completion) {
  if (completion.tokens.size() < 2 || completion.generation_seconds <= 0) return 0;
  return static_cast<double>(completion.tokens.size() - 1) / completion.generation_seconds;
}

void report_completion(const Completion& completion, const ModelInfo& model, Reporter& reporter) {
  if (completion.finish_reason == FinishReason::context_full) {
    reporter.note(fmt::format("the answer was cut short: the context of {} tokens is full{}", model.context,
                              model.context < model.trained_context ? "; raise it with -c" : ""));
  }
  std::string line = fmt::format("prompt: {} tokens", completion.prompt_tokens);
  if (completion.cached_tokens > 0) line += fmt::format(" ({} cached)", completion.cached_tokens);
  line += fmt::format(" in {:.2f} s; answer: {} token{}", completion.prompt_seconds, completion.tokens.size(),
                      completion.tokens.size() == 1 ? "" : "s");
  if (const double speed = tokens_per_second(completion); speed > 0) {
    line += fmt::format(" at {:.1f} tokens/s", speed);
  }
  if (const auto [drafted, accepted] = completion.drafts; drafted > 0)
    line += fmt::format(" ({} of {} drafts accepted)", accepted, drafted);
  reporter.note(line);
}

}  // namespace fovea::cli
