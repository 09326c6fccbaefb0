#include "constraints/schema/shape.h"

#include <algorithm>
#include <utility>

namespace fovea::schema {

unsigned type_of(const JsonValue& value) {
  if (value.is(JsonValue::Kind::number)) return value.is_whole() ? kInteger : kFraction;
  if (value.is(JsonValue::Kind::string)) return kString;
  if (value.is(JsonValue::Kind::array)) return kArray;
  if (value.is(JsonValue::Kind::object)) return kObject;
  return value.is(JsonValue::Kind::boolean) ? kBoolean : kNull;
}

bool CountRange::allows(std::size_t count) const {
  return std::cmp_greater_equal(count, least) && (!most || std::cmp_less_equal(count, *most));
}

void CountRange::narrow(CountRange other) {
  least = std::max(least, other.least);
  if (!most || (other.most && *other.most < *most)) most = other.most;
}

MergedSchema::MergedSchema(const Schemas& schemas, SchemaContext& source) : parts(schemas) {
  for (const JsonValue* schema : schemas) add_keywords(*this, *schema, source);
}

bool MergedSchema::has(std::string_view name) const {
  return std::ranges::any_of(parts, [&](const JsonValue* part) { return part->find(name) != nullptr; });
}

const JsonValue& MergedSchema::keyword(std::string_view name) const {
  for (const JsonValue* part : parts) {
    if (const JsonValue* found = part->find(name)) return *found;
  }
  fail("the schema has no {}", name);
}

Schemas MergedSchema::element(std::size_t index) const {
  Schemas schemas;
  for (const auto [prefix, others] : element_rules) {
    const JsonValue* schema = prefix && index < prefix->items.size() ? prefix->items[index] : others;
    if (schema) schemas.push_back(schema);
  }
  return schemas;
}

Schemas MergedSchema::member(std::string_view key, SchemaContext& source, Reading reading) const {
  const auto matches = [&](const JsonValue& pattern, Reading how) {
    source.budget().spend(key.size());
    const Automaton* automaton = source.pattern(pattern.name, *pattern.parent, how);
    return automaton && automaton->accepts(key);
  };
  // Where validators may disagree on a match, a narrow reading applies the rules of both outcomes, and a wide
  // one of neither.
  const Reading applies = reading == Reading::narrow ? Reading::wide : Reading::narrow;
  Schemas schemas;
  source.budget().spend(member_rules.size() * (1 + key.size() / 64));
  for (const MemberRules& rules : member_rules) {
    const JsonValue* declared = rules.properties ? rules.properties->find(key) : nullptr;
    if (declared) schemas.push_back(declared);
    bool is_other = !declared;
    for (std::size_t at = 0; rules.patterns && at < rules.patterns->items.size(); ++at) {
      const JsonValue& pattern = *rules.patterns->items[at];
      if (matches(pattern, applies)) schemas.push_back(&pattern);
      if (matches(pattern, reading)) is_other = false;
    }
    if (is_other && rules.others) schemas.push_back(rules.others);
  }
  return schemas;
}

const JsonValue* discriminator_of(const JsonValue& schema) {
  const JsonValue* discriminator = schema.find("discriminator");
  const JsonValue* name = discriminator ? discriminator->find("propertyName") : nullptr;
  const bool is_union = schema.find("oneOf") || schema.find("anyOf");
  return is_union && name && name->is(JsonValue::Kind::string) ? name : nullptr;
}

bool shapes_values(const JsonValue& schema) {
  return discriminator_of(schema) || std::ranges::any_of(schema.items, [](const JsonValue* keyword) {
           return !leaves_shape_alone(keyword->name);
         });
}

}  // namespace fovea::schema
