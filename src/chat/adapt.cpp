#include "chat/adapt.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/reasoning_markers.h"
#include "chat/jinja/printing.h"
#include "chat/jinja/strings.h"
#include "tokenizer/unflagged_markers.h"

namespace fovea {
namespace {

using Messages = std::vector<ChatMessage>;
using Parts = std::vector<ChatPart>;

constexpr std::string_view kParagraphBreak = "\n\n";

bool is_blank(const Parts& parts) {
  return std::ranges::all_of(parts,
                             [](const ChatPart& part) { return !part.is_image && part.text.size() == 0; });
}

/// The separator goes inside one text part, since some templates trim every part.
void append(Parts& parts, Parts more, std::string_view separator) {
  if (is_blank(more)) return;
  if (is_blank(parts)) parts.clear();
  auto next = more.begin();
  if (!parts.empty() && !parts.back().is_image) {
    parts.back().text.append(separator, true);
    if (!next->is_image) parts.back().text += next++->text;
  }
  std::move(next, more.end(), std::back_inserter(parts));
}

void prepend_paragraph(ChatMessage& message, Parts parts) {
  std::swap(message.parts, parts);
  append(message.parts, std::move(parts), kParagraphBreak);
}

void put_before_first_question(Messages& messages, Parts parts) {
  auto question = std::ranges::find(messages, "user", &ChatMessage::role);
  if (question == messages.end()) question = messages.insert(messages.begin(), {"user", {{}}});
  prepend_paragraph(*question, std::move(parts));
}

/// Puts it where the template would have, had the chat ended at that question.
void move_system_to_last_question(Messages& messages) {
  if (messages.front().role != "system" || messages.back().role == "user") return;
  const auto question = std::ranges::find(messages.rbegin(), messages.rend(), "user", &ChatMessage::role);
  if (question == messages.rend()) {
    messages.front().role = "user";
    return;
  }
  prepend_paragraph(*question, std::move(messages.front().parts));
  messages.erase(messages.begin());
}

const RoleTraits& traits_of(const Messages& messages, const ChatMessage& message,
                            const TemplateTraits& traits) {
  if (message.role == "system")
    return &message == &messages.front() ? traits.first_system : traits.later_system;
  if (message.role == "tool") return traits.tool;
  return message.role == "user" ? traits.user : traits.assistant;
}

bool shows_calls_of(const ChatMessage& message, const TemplateTraits& traits) {
  return traits.call_syntax && (message.tool_calls.size() == 1 || traits.shows_several_calls) &&
         (is_blank(message.parts) || traits.shows_text_with_calls);
}

/// A system message may teach these markers, and an answer may hold them. Users and tools cannot write them.
void allow_markers(ChatMessage& message, std::span<const std::string_view> markers) {
  if (message.role != "system" && message.role != "assistant") return;
  for (ChatPart& part : message.parts) {
    for (const std::string_view marker : markers) {
      if (part.text.str().find(marker) != std::string::npos)
        part.text = jinja::replace(part.text, marker, PromptText::markup(marker), -1);
    }
  }
}

/// A call that was cut short becomes an object that holds what there is of it.
void wrap_broken_arguments(ToolCall& call) {
  if (!called_function(call).as_dict().back().second.is(jinja::Value::Type::dict))
    call.arguments = fmt::format(R"({{"invalid_json": {}}})", json_string(call.arguments));
}

void show_calls_and_tools(Chat& chat, const TemplateTraits& traits) {
  const bool needs_objects = traits.call_syntax && (!traits.shows_broken_arguments ||
                                                    traits.call_syntax->notation != ArgumentNotation::json);
  for (ChatMessage& message : chat.messages) {
    if (needs_objects) std::ranges::for_each(message.tool_calls, wrap_broken_arguments);
    // An open message is cut at the end of its text, and templates write the calls after that.
    const bool is_open = chat.ending == Ending::open_message && &message == &chat.messages.back();
    if (is_open || !shows_calls_of(message, traits))
      write_calls_as_text(message, traits.call_syntax ? *traits.call_syntax : generic_call_syntax());
  }
  if (chat.tools.empty() || traits.call_syntax) return;
  Parts description{{describe_tools(std::exchange(chat.tools, {}))}};
  if (chat.messages.front().role == "system") {
    append(chat.messages.front().parts, std::move(description), kParagraphBreak);
  } else {
    put_before_first_question(chat.messages, std::move(description));
  }
}

void shorten_ids(Messages& messages) {
  for (ChatMessage& message : messages) {
    for (ToolCall& call : message.tool_calls) call.id = short_call_id(call.id);
    if (message.role == "tool") message.tool_call_id = short_call_id(message.tool_call_id);
  }
}

/// Gemma 4's template names a result after the call with its id, and fails if there is none.
void match_results_to_calls(Messages& messages) {
  for (auto caller = messages.begin(); caller != messages.end(); ++caller) {
    const std::vector<ToolCall>& calls = caller->tool_calls;
    if (calls.empty()) continue;
    std::set<std::string_view> ids;
    for (const ToolCall& call : calls) ids.insert(call.id);
    for (auto result = caller + 1; result != messages.end() && result->role == "tool"; ++result) {
      if (!ids.contains(result->tool_call_id))
        result->tool_call_id = calls[std::min(result - caller, std::ssize(calls)) - 1].id;
    }
  }
}

void replace_unknown_roles(Messages& messages, const TemplateTraits& traits) {
  const bool folds_system = messages.front().role == "system" && !traits.first_system.is_shown();
  bool follows_calls = false;
  for (ChatMessage& message : messages) {
    if (message.role != "tool") follows_calls = !message.tool_calls.empty();
    const bool is_dropped = message.role == "tool" && !follows_calls && traits.drops_stray_results;
    if (message.role == "assistant" || (traits_of(messages, message, traits).is_shown() && !is_dropped))
      continue;
    message.role = "user";
    message.tool_call_id.clear();
  }
  if (folds_system && messages.size() > 1 && messages[1].role == "user") {
    append(messages[0].parts, std::move(messages[1].parts), kParagraphBreak);
    messages.erase(messages.begin() + 1);
  }
}

Messages alternating(Messages messages) {
  Messages turns;
  for (ChatMessage& message : messages) {
    const std::string_view before = turns.empty() ? std::string_view("system") : turns.back().role;
    if (!turns.empty() && message.role == before && before != "tool" && turns.back().tool_calls.empty() &&
        message.tool_calls.empty()) {
      append(turns.back().parts, std::move(message.parts), kParagraphBreak);
      if (!turns.back().reasoning.empty() && !message.reasoning.empty())
        turns.back().reasoning += kParagraphBreak;
      turns.back().reasoning += message.reasoning;
      continue;
    }
    if (message.role == "assistant" && before == "system" && turns.size() <= 1)
      turns.push_back({"user", {{}}});
    turns.push_back(std::move(message));
  }
  return turns;
}

/// Adds a blank turn wherever only calls and results stand between two turns of one role.
Messages alternating_around_calls(Messages messages) {
  Messages turns;
  bool user_is_next = true;
  for (ChatMessage& message : messages) {
    const bool is_user = message.role == "user";
    if (is_user || (message.role == "assistant" && message.tool_calls.empty())) {
      // These templates refuse an answer that is quite empty.
      if (is_user != user_is_next)
        turns.push_back({is_user ? "assistant" : "user", {{PromptText::literal(" ")}}});
      user_is_next = !is_user;
    }
    turns.push_back(std::move(message));
  }
  return turns;
}

/// Context shift, for one, can leave an agent's chat without its question.
void ensure_question(Messages& messages) {
  const auto first = messages.begin() + (messages.front().role == "system" ? 1 : 0);
  if (first != messages.end() && std::ranges::count(messages, "user", &ChatMessage::role) == 0)
    messages.insert(first, {"user", {{}}});
}

void choose_form(ChatMessage& message, const RoleTraits& traits) {
  const bool has_image = std::ranges::any_of(message.parts, &ChatPart::is_image);
  const bool keeps_parts = has_image ? traits.places_images : message.parts.size() > 1 && traits.takes_parts;
  if (!keeps_parts) message.parts = {{joined_text(message.parts)}};
  for (ChatPart& part : message.parts) {
    // A template that knows only images gets the placeholder as a text part.
    if (part.is_video && !traits.places_videos) part.is_image = part.is_video = false;
  }
  const bool needs_list = keeps_parts || (traits.takes_one_part && !traits.takes_string);
  message.form = needs_list ? ContentForm::parts : ContentForm::text;
}

/// Mistral's way with reasoning. Its system prompts also show the markers, which a string can only spell out.
void use_thinking_parts(ChatMessage& message) {
  allow_markers(message, std::array{kMistralReasoning.open, kMistralReasoning.close});
  if (!message.reasoning.empty()) message.form = ContentForm::thinking_and_parts;
}

/// A client that leaves reasoning in the text sends it back there, and templates cut it out.
PromptText without_reasoning(const PromptText& text) {
  for (const ReasoningMarkers& markers : kReasoningMarkers) {
    const std::size_t end = text.str().find(markers.close);
    if (end != std::string::npos && text.str().starts_with(markers.open))
      return jinja::strip(text.substr(end + markers.close.size()), jinja::Side::left);
  }
  return text;
}

/// For each call in the chat, the text that should come before it. That text is taken out of its message.
std::vector<PromptText> take_texts_before_calls(Messages& messages) {
  std::vector<PromptText> texts;
  for (ChatMessage& message : messages) {
    if (message.tool_calls.empty()) continue;
    const PromptText text = joined_text(std::exchange(message.parts, Parts(1)));
    texts.push_back(without_reasoning(jinja::strip(text, jinja::Side::both)));
    texts.resize(texts.size() + message.tool_calls.size() - 1);
  }
  return texts;
}

}  // namespace

Chat adapt_chat(Chat chat, const TemplateTraits& traits) {
  if (chat.messages.empty()) return chat;
  chat.variables = with_accepted_effort(std::move(chat.variables), traits.thinking);
  for (ChatMessage& message : chat.messages) allow_markers(message, kUnflaggedMarkers);
  if (traits.demands_short_ids) shorten_ids(chat.messages);
  show_calls_and_tools(chat, traits);
  if (traits.drops_stray_results) match_results_to_calls(chat.messages);
  // If no probe rendered, the traits say nothing about roles.
  if (traits.user.is_shown()) replace_unknown_roles(chat.messages, traits);
  if (traits.demands_alternation) chat.messages = alternating(std::move(chat.messages));
  if (traits.alternates_around_calls) chat.messages = alternating_around_calls(std::move(chat.messages));
  if (traits.system_needs_last_question) move_system_to_last_question(chat.messages);
  if (chat.messages.size() == 1 && chat.messages[0].role == "system" && traits.user.is_shown() &&
      !traits.shows_lone_system)
    chat.messages[0].role = "user";
  if (traits.demands_question) ensure_question(chat.messages);
  for (ChatMessage& message : chat.messages) choose_form(message, traits_of(chat.messages, message, traits));
  if (traits.needs_thinking_parts) std::ranges::for_each(chat.messages, use_thinking_parts);
  return chat;
}

PromptText render_adapted(const ChatTemplate& chat_template, Chat chat, const TemplateTraits& traits) {
  chat = adapt_chat(std::move(chat), traits);
  if (!traits.puts_text_after_calls) return chat_template.render(std::move(chat));
  // Gemma 4's template would end the turn after such a text, and so open none for the next answer.
  const std::vector<PromptText> texts = take_texts_before_calls(chat.messages);
  const PromptText rendered = chat_template.render(std::move(chat));
  const PromptText& opening = traits.call_syntax->opening;
  PromptText prompt;
  std::size_t from = 0;
  for (const PromptText& text : texts) {
    const std::size_t at = rendered.find_markup(opening.str(), from);
    if (at == std::string::npos) fail("the chat template leaves out a tool call");
    prompt += rendered.substr(from, at - from);
    prompt += text;
    prompt += opening;
    from = at + opening.size();
  }
  return prompt += rendered.substr(from);
}

void write_calls_as_text(ChatMessage& message, const CallSyntax& syntax) {
  if (message.tool_calls.empty()) return;
  append(message.parts, {{write_calls(syntax, std::exchange(message.tool_calls, {}))}}, "\n");
}

PromptText describe_tools(const jinja::List& tools) {
  PromptText text = PromptText::literal(
      R"(To use one of these tools, write a line of the form {"name": ..., "arguments": {...}}.)");
  for (const jinja::Value& tool : tools) {
    text.append("\n", true);
    text += jinja::to_json(tool, {});
  }
  return text;
}

}  // namespace fovea
