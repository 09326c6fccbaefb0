#include <algorithm>

#include "constraints/schema/compiler.h"
#include "constraints/schema/constants.h"

namespace fovea::schema {
namespace {

/// Zod gives a tuple no counts, and wants just its elements.
CountRange written_elements(const MergedSchema& shape, Compiler& compiler) {
  CountRange count = shape.elements;
  const int prefix = static_cast<int>(shape.prefix_size);
  if (prefix == 0) return count;
  if (!count.most && shape.element(shape.prefix_size).empty()) count.most = std::max(prefix, count.least);
  if (shape.has("minItems")) return count;
  while (count.least < std::min(prefix, count.most.value_or(prefix)) &&
         !is_provably_empty(shape.element(count.least), compiler.branches)) {
    ++count.least;
  }
  return count;
}

Node distinct_values(const std::vector<const JsonValue*>& values, CountRange count, JsonSyntax& syntax) {
  std::vector<Node> texts;
  for (const JsonValue* value : values) texts.push_back(syntax.inner().constant(*value));
  return syntax.any_order({}, std::move(texts), {}, count);
}

std::optional<std::vector<const JsonValue*>> listed_values(const MergedSchema& shape, Compiler& compiler) {
  if (shape.prefix_size > 0) return std::nullopt;
  const Schemas element = shape.element(0);
  auto values = compiler.constants.candidates(element);
  if (!values) return std::nullopt;
  std::erase_if(*values, [&](const JsonValue* value) { return !compiler.constants.fits(*value, element); });
  return values;
}

}  // namespace

std::optional<Form> array_form(const MergedSchema& shape, Compiler& compiler, JsonSyntax& syntax) {
  grammar::GrammarBuilder& builder = compiler.builder;
  const CountRange count = written_elements(shape, compiler);
  if (count.is_empty()) return std::nullopt;
  if (count.most == 0) return Form{syntax.array(syntax.nothing(), true)};

  if (shape.unique && count.most != 1) {
    if (const auto values = listed_values(shape, compiler)) {
      if (std::ssize(*values) < count.least) return std::nullopt;
      return Form{syntax.array(distinct_values(*values, count, syntax), count.least == 0)};
    }
    compiler.source.refuse(*shape.unique, R"(it needs items that are an enum, or "maxItems": 1)");
  }

  Form form;
  const auto element = [&](int index) {
    const CompiledValue value = compiler.value(shape.element(index), syntax.inner());
    if (index < count.least) form.needs.push_back(value.goal);
    return index == 0 ? value.node : builder.sequence({syntax.comma(), value.node});
  };
  const int prefix = std::max(static_cast<int>(shape.prefix_size), 1);
  const int head = std::min(prefix, count.most.value_or(prefix));
  const std::optional<int> room = count.most ? std::optional(*count.most - head) : std::nullopt;
  Node rest =
      room == 0 ? builder.sequence({}) : builder.repeat(element(head), std::max(count.least - head, 0), room);
  for (int index = head - 1; index >= 0; --index) {
    rest = builder.sequence({element(index), rest});
    if (index > 0 && index >= count.least) rest = builder.optional(rest);
  }
  form.node = syntax.array(rest, count.least == 0);
  return form;
}

}  // namespace fovea::schema
