#include "chat/argument_notation.h"

#include "chat/jinja/printing.h"
#include "chat/jinja/strings.h"

namespace fovea {
namespace {

using jinja::Value;

PromptText enclosed(std::string_view opening, const PromptText& text, std::string_view closing) {
  PromptText result = PromptText::markup(opening);
  result += text;
  result.append(closing, false);
  return result;
}

PromptText as_xml(const jinja::Dict& arguments) {
  PromptText text;
  for (const auto& [key, value] : arguments) {
    text += enclosed(kParameterOpening, key.as_string(), kParameterKeyEnd);
    text += value.is(Value::Type::string) ? value.as_string() : jinja::to_json(value, {});
    text += enclosed("\n", PromptText::markup(kParameterClosing), "\n");
  }
  return text += PromptText::markup(kParametersEnd);
}

PromptText as_gemma(const Value& value) {
  if (value.is(Value::Type::string)) return enclosed(kStringMark, value.as_string(), kStringMark);
  const PromptText comma = PromptText::markup(",");
  std::vector<PromptText> items;
  if (value.is(Value::Type::list)) {
    for (const Value& item : value.as_list()) items.push_back(as_gemma(item));
    return enclosed("[", jinja::join(items, comma), "]");
  }
  if (!value.is(Value::Type::dict)) return jinja::to_json(value, {});
  for (const auto& [key, member] : value.as_dict())
    items.push_back(jinja::join({key.as_string(), as_gemma(member)}, PromptText::markup(":")));
  return enclosed("{", jinja::join(items, comma), "}");
}

}  // namespace

PromptText write_arguments(const Value& arguments, ArgumentNotation notation) {
  if (notation == ArgumentNotation::xml) return as_xml(arguments.as_dict());
  return notation == ArgumentNotation::gemma ? as_gemma(arguments) : jinja::to_json(arguments, {});
}

}  // namespace fovea
