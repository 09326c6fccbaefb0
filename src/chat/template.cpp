#include "chat/template.h"

#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "chat/jinja/interpreter.h"
#include "chat/jinja/syntax.h"

namespace fovea {
namespace {

using jinja::Value;

/// Shows where an open message ends. It is markup, so no message can imitate it.
constexpr std::string_view kEndMark = "0-1-1-2-3-5-8-13";

Value object(std::initializer_list<std::pair<std::string_view, Value>> fields) {
  jinja::Dict entries;
  entries.reserve(fields.size());
  for (const auto& [name, value] : fields) {
    if (!value.is(Value::Type::undefined)) entries.emplace_back(Value::markup(name), value);
  }
  return Value::dict(std::move(entries));
}

Value content_of(const ChatMessage& message) {
  if (message.form == ContentForm::text) return checked_string(joined_text(message.parts), "a message");
  jinja::List parts;
  if (message.form == ContentForm::thinking_and_parts) {
    parts.push_back(object(
        {{"type", Value::markup("thinking")},
         {"thinking", checked_string(PromptText::literal(message.reasoning), "a message's reasoning")}}));
  }
  for (const ChatPart& part : message.parts) {
    parts.push_back(object({{"type", Value::markup(part.is_video   ? "video"
                                                   : part.is_image ? "image"
                                                                   : "text")},
                            {"text", part.is_image ? Value() : checked_string(part.text, "a message")}}));
  }
  return Value::list(std::move(parts));
}

Value unless_empty(const std::string& text, std::string_view what) {
  return text.empty() ? Value() : checked_string(PromptText::literal(text), what);
}

Value call_id(const std::string& id) {
  return unless_empty(id, "a tool call's id");
}

Value value_of(const ChatMessage& message) {
  jinja::List calls;
  for (const ToolCall& call : message.tool_calls) {
    calls.push_back(object({{"id", call_id(call.id)},
                            {"type", Value::markup("function")},
                            {"function", called_function(call)}}));
  }
  return object({{"role", checked_string(PromptText::markup(message.role), "a role")},
                 {"content", content_of(message)},
                 {"reasoning_content", unless_empty(message.reasoning, "a message's reasoning")},
                 {"tool_calls", calls.empty() ? Value() : Value::list(std::move(calls))},
                 {"tool_call_id", call_id(message.tool_call_id)}});
}

/// The space after the mark tells whether the template trims messages.
void mark_end(ChatMessage& message) {
  if (message.parts.empty() || message.parts.back().is_image) message.parts.emplace_back();
  message.parts.back().text.append(fmt::format("{} ", kEndMark), false);
}

PromptText cut_at_mark(const PromptText& text, std::string_view template_name) {
  const std::size_t end = text.find_markup(kEndMark);
  if (end == std::string::npos)
    fail("{} leaves out the last message, so it cannot be continued", template_name);
  const bool is_trimmed = text.str().compare(end + kEndMark.size(), 1, " ") != 0;
  return text.substr(0, is_trimmed ? skip_backward(text.str(), end, is_white_space) : end);
}

}  // namespace

struct ChatTemplate::Program {
  std::string name;
  jinja::Block statements;
  jinja::Variables constants;
};

ChatTemplate::ChatTemplate(std::string_view source, std::string_view name,
                           const std::map<std::string, std::string>& special_tokens) {
  // transformers defines tools and documents even when there are none.
  jinja::Variables constants{{"tools", Value::none()}, {"documents", Value::none()}};
  for (const auto& [variable, token] : special_tokens)
    constants[variable] = checked_string(PromptText::markup(token), "a special token");
  program_ =
      std::make_shared<Program>(Program{std::string(name), jinja::parse(source, name), std::move(constants)});
}

PromptText ChatTemplate::render(Chat chat) const {
  const bool is_open = chat.ending == Ending::open_message && !chat.messages.empty();
  if (is_open) mark_end(chat.messages.back());
  jinja::List messages;
  for (const ChatMessage& message : chat.messages) messages.push_back(value_of(message));

  jinja::Variables variables = program_->constants;
  for (const auto& [name, value] : chat.variables) variables[name.as_string().str()] = value;
  variables["messages"] = Value::list(std::move(messages));
  variables["add_generation_prompt"] = Value::boolean(chat.ending == Ending::new_answer);
  if (!chat.tools.empty()) variables["tools"] = Value::list(std::move(chat.tools));
  const PromptText text = jinja::render(program_->statements, std::move(variables), program_->name);
  return is_open ? cut_at_mark(text, program_->name) : text;
}

}  // namespace fovea
