#include "text/chat_template.h"

#include <utility>

#include "base/error.h"
#include "text/jinja/interpreter.h"
#include "text/jinja/parser.h"
#include "text/utf8.h"

namespace fovea {
namespace {

using jinja::Value;

Value checked_string(PromptText text, std::string_view what) {
  require_utf8(text.str(), what);
  return Value::string(std::move(text));
}

Value content_as_parts(const TemplateMessage& message) {
  jinja::List parts;
  for (const std::optional<PromptText>& part : message.parts) {
    jinja::Dict entries;
    entries.reserve(2);  // without it, GCC 12 wrongly warns of an overflow
    entries.emplace_back(Value::markup("type"), Value::markup(part ? "text" : "image"));
    if (part) entries.emplace_back(Value::markup("text"), checked_string(*part, "a message"));
    parts.push_back(Value::dict(std::move(entries)));
  }
  return Value::list(std::move(parts));
}

Value content_as_text(const TemplateMessage& message, std::string_view template_name) {
  PromptText text;
  for (const std::optional<PromptText>& part : message.parts) {
    if (!part) fail("{} takes only text, but a message has an image", template_name);
    text += *part;
  }
  return checked_string(std::move(text), "a message");
}

}  // namespace

struct ChatTemplate::Program {
  std::string name;
  jinja::Block statements;
};

ChatTemplate::ChatTemplate(std::string_view source, std::string_view name)
    : program_(std::make_shared<Program>(Program{std::string(name), jinja::parse(source, name)})) {}

PromptText ChatTemplate::render(const TemplateInput& input) const {
  jinja::List messages;
  for (const TemplateMessage& message : input.messages) {
    const Value content = input.content_form == ContentForm::parts ? content_as_parts(message)
                                                                   : content_as_text(message, program_->name);
    messages.push_back(
        Value::dict({{Value::markup("role"), checked_string(PromptText::markup(message.role), "a role")},
                     {Value::markup("content"), content}}));
  }
  // transformers defines tools and documents even when there are none.
  jinja::Variables variables{{"messages", Value::list(std::move(messages))},
                             {"add_generation_prompt", Value::boolean(input.add_generation_prompt)},
                             {"tools", Value::none()},
                             {"documents", Value::none()}};
  for (const auto& [name, text] : input.variables) {
    variables[name] = checked_string(PromptText::markup(text), "a template variable");
  }
  return jinja::render(program_->statements, std::move(variables), program_->name);
}

}  // namespace fovea
