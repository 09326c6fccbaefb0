#include "engine/sampling/reply_plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "constraints/grammar/rules.h"
#include "constraints/reply/reply_grammar.h"

namespace fovea {
namespace {

using reply::Reasoning;

/// Enough for a marker and the white space after it.
constexpr std::size_t kBytesBeforeAnswer = 64;

/// At least the last `size` bytes that the model has read, if there are as many.
std::string end_of_prompt(const Tokenizer& tokenizer, std::span<const TokenId> tokens, std::size_t size) {
  std::size_t first = tokens.size();
  for (std::size_t found = 0; first > 0 && found < size;) found += tokenizer.bytes(tokens[--first]).size();
  std::string text;
  for (const TokenId token : tokens.subspan(first)) text += tokenizer.bytes(token);
  return text;
}

std::string text_of(const Message& message, std::string_view separator) {
  std::string text;
  for (const Part& part : message.parts) {
    const auto* words = std::get_if<std::string>(&part);
    if (words == nullptr) continue;
    if (&part != &message.parts.front()) text += separator;
    text += *words;
  }
  return text;
}

struct AnswerStart {
  std::string before;  ///< the end of the prompt up to the assistant_prefix; empty if it is unknown
  std::string assistant_prefix;
};

AnswerStart start_of_answer(const Tokenizer& tokenizer, const Prompt& prompt,
                            std::span<const TokenId> tokens) {
  if (prompt.raw || prompt.ending != Ending::open_message)
    return {end_of_prompt(tokenizer, tokens, kBytesBeforeAnswer)};
  // A template may join the parts in either way, and trim them.
  const std::string lines = text_of(prompt.messages.back(), "\n");
  const std::string joined = text_of(prompt.messages.back(), "");
  const std::string end = end_of_prompt(tokenizer, tokens, lines.size() + kBytesBeforeAnswer);
  for (const std::string_view text : {std::string_view(lines), std::string_view(joined),
                                      without_trailing_space(lines), without_trailing_space(joined)}) {
    if (end.ends_with(text)) return {end.substr(0, end.size() - text.size()), std::string(text)};
  }
  return {.assistant_prefix = joined};
}

const ReasoningMarkers* markers_in_vocabulary(const Tokenizer& tokenizer) {
  const auto* found = std::ranges::find_if(kReasoningMarkers, [&](const ReasoningMarkers& markers) {
    return tokenizer.find(markers.opening_tag()) && tokenizer.find(markers.close);
  });
  return found == kReasoningMarkers.end() ? nullptr : found;
}

void plan_reasoning(reply::ReplyShape& shape, const ReplyForm& form, const Tokenizer& tokenizer,
                    std::string_view before_answer) {
  const ReasoningMarkers* markers =
      form.reasoning != nullptr ? form.reasoning : markers_in_vocabulary(tokenizer);
  if (markers == nullptr) return;
  shape.markers = *markers;
  const std::string_view before = without_trailing_space(before_answer);
  const bool is_expected =
      form.reasoning != nullptr && !form.is_thinking_off && !before.ends_with(markers->close);
  if (before.ends_with(markers->open)) {
    shape.reasoning = Reasoning::is_open;
  } else if (shape.has_free_text() || is_expected) {
    shape.reasoning = Reasoning::may_open;
  }
}

void plan_calls(reply::ReplyShape& shape, const Prompt& prompt, const ToolChoice& choice,
                const std::stop_token& stop, const reply::Memo& memo) {
  shape.tools = reply::read_callable_tools(prompt.tools, choice.names, shape.syntax, stop, memo);
  if (choice.must_call && shape.tools.empty()) fail("a tool must be called, but the prompt has no tools");
  shape.must_call = choice.must_call;
  shape.may_call_several = choice.may_call_several;
}

/// All that the shape's grammars depend on. The call syntax follows from the template's variables.
std::string source_of(const reply::ReplyShape& shape, const Prompt& prompt) {
  std::string source = fmt::format("{} {} {} {} {} {} {}", shape.text ? shape.text->rules().serial : 0,
                                   static_cast<int>(shape.reasoning), shape.markers.open, shape.markers.close,
                                   shape.must_call, shape.may_call_several, prompt.raw);
  for (const reply::Tool& tool : shape.tools)
    source += fmt::format(" {} \"{}\"", tool.arguments.rules().serial, tool.name);
  return source + ";" + prompt.template_variables;
}

void require_only_text(const Message& open_message) {
  const auto is_text = [](const Part& part) { return std::holds_alternative<std::string>(part); };
  if (!open_message.tool_calls.empty() || !std::ranges::all_of(open_message.parts, is_text))
    fail("a last message with images or tool calls cannot be continued under a grammar or a forced call");
}

}  // namespace

std::unique_ptr<const ReplyPlan> plan_reply(const LoadedModel& model, GrammarCache& grammars,
                                            const Prompt& prompt, const PlannedPrompt& planned,
                                            const GenerationOptions& options) {
  if (options.reasoning_budget.value_or(0) < 0)
    fail("the reasoning budget must be 0 or more, not {}", *options.reasoning_budget);
  const bool follows_reasoning = options.separates_reasoning || options.reasoning_budget;
  if (!options.grammar && !options.tool_choice && !follows_reasoning) return nullptr;
  const ReplyForm form = prompt.raw ? ReplyForm() : model.format->reply_form(prompt.template_variables);
  reply::ReplyShape shape{.separates_reasoning = options.separates_reasoning, .syntax = form.calls};
  if (options.grammar) shape.text = options.grammar->loaded(options.stop);
  const auto memo = [&](std::string_view source, const std::function<Grammar()>& compile) {
    return grammars.get(source, options.cache_salt, options.stop, compile);
  };
  if (options.tool_choice) plan_calls(shape, prompt, *options.tool_choice, options.stop, memo);
  const bool is_constrained = shape.text || !shape.tools.empty();
  if (is_constrained && options.choose_token)
    fail("choose_token cannot be combined with a grammar or tool calls");
  if (!shape.has_free_text() && !prompt.raw && prompt.ending == Ending::open_message)
    require_only_text(prompt.messages.back());

  AnswerStart start = start_of_answer(model.tokenizer, prompt, planned.tokens);
  plan_reasoning(shape, form, model.tokenizer, start.before);
  if (!is_constrained && (shape.reasoning == Reasoning::absent || !follows_reasoning)) return nullptr;

  ReplyPlan plan{.grammar = shape.text, .assistant_prefix = std::move(start.assistant_prefix)};
  const std::string source = source_of(shape, prompt);
  if (!shape.tools.empty() || (shape.text && shape.reasoning != Reasoning::absent))
    plan.grammar = memo("reply " + source, [&] { return *reply::grammar_of(shape); });
  if (shape.text && !shape.must_call) {
    if (shape.reasoning == Reasoning::may_open)
      plan.with_reasoning = memo("reasoning " + source, [&] { return reply::grammar_with_reasoning(shape); });
    if (!shape.tools.empty())
      plan.with_calls = memo("calls " + source, [&] { return reply::grammar_with_calls(shape); });
  }
  if (options.reasoning_budget && shape.reasoning != Reasoning::absent) {
    plan.reasoning_budget = options.reasoning_budget;
    plan.reasoning_end =
        model.tokenizer.encode(PromptText::markup(fmt::format("\n{}", shape.markers.close)), false);
  }
  plan.shape = std::move(shape);
  return std::make_unique<const ReplyPlan>(std::move(plan));
}

}  // namespace fovea
