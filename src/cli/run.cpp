#include "base/error.h"
#include "cli/answer.h"
#include "cli/attachments.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/loading.h"
#include "cli/streams.h"
#include "server/openai/chat.h"

namespace fovea::cli {
namespace {

std::string read_question(const RunCommand& run) {
  if (run.prompt_file.empty()) return run.prompt;
  std::string text = read_text(run.prompt_file);
  if (text.starts_with("%PDF-"))
    fail("{} is a PDF, and -f reads the question as text; attach it with --image",
         input_name(run.prompt_file));
  // Editors end a file with a newline that its author did not mean to send.
  if (text.ends_with('\n')) text.pop_back();
  if (text.empty() && run.images.empty() && run.videos.empty())
    fail("{} is empty", input_name(run.prompt_file));
  return text;
}

Prompt make_prompt(const RunCommand& run, const std::vector<Part>& attached, const std::string& question) {
  Prompt prompt{.raw = run.raw, .template_variables = template_variables(run.answer)};
  if (!run.system.empty()) prompt.messages.push_back({"system", {run.system}});
  prompt.messages.push_back(user_message(attached, question));
  return prompt;
}

}  // namespace

void execute(const RunCommand& run) {
  Reporter reporter;
  std::vector<Attachment> attachments;  // first, so that a mistyped path costs no download
  for (const std::string& source : run.videos)
    attachments.emplace_back(open_video(source, read_streamed(source)));
  for (const std::string& source : run.images)
    attachments.push_back(open_attachment(source, run.pages, reporter));
  const std::string question = read_question(run);
  const std::string prediction = run.prediction_file.empty() ? "" : read_text(run.prediction_file);
  const auto [grammar_text, has_schema, grammar] = read_grammar(run.answer.grammar);
  Model model = load_model(run.model, reporter).model;
  Prompt prompt = make_prompt(run, parts_of(attachments, model, reporter), question);

  GenerationOptions options = generation_options(run.answer, {.sampling = model.info().sampling});
  options.logprobs = run.logprobs;
  options.prediction = prediction;
  options.grammar = grammar;
  options.separates_reasoning &= !run.raw;

  const GenerationOptions asked = options;
  if (has_schema) {
    prompt = documents::with_schema(std::move(prompt), grammar_text);
    options.logprobs = run.logprobs.value_or(0);
  }

  Completion completion;
  if (run.json) {
    completion = generate(model, prompt, options, reporter);
    server::ChatReply reply(model, run.model.name, {.generation = asked});
    reply.whole({&completion, 1}).write(write_output);
    write_output("\n");
  } else {
    std::string printed;
    completion = print_answer(model, prompt, options, reporter, printed);
  }
  report_completion(completion, model.info(), reporter);
  const std::string doubts =
      has_schema ? documents::describe_doubts(documents::field_confidences(model, completion)) : "";
  if (!doubts.empty()) reporter.note("warning: " + doubts);
  // A script would go on to parse what was printed.
  if (grammar && !run.json &&
      (completion.finish_reason != FinishReason::stop || !completion.stop_string.empty()))
    throw Error("the answer was cut short by -n, --stop or the context, so it is incomplete");
}

}  // namespace fovea::cli
