#include "constraints/schema/shape.h"

#include <algorithm>
#include <utility>

#include "constraints/schema/keywords.h"

namespace fovea::schema {

unsigned type_of(const Json& value) {
  if (value.is(Json::Kind::number)) return value.is_whole() ? kInteger : kFraction;
  if (value.is(Json::Kind::string)) return kString;
  if (value.is(Json::Kind::array)) return kArray;
  if (value.is(Json::Kind::object)) return kObject;
  return value.is(Json::Kind::boolean) ? kBoolean : kNull;
}

bool Count::allows(std::size_t count) const {
  return std::cmp_greater_equal(count, least) && (!most || std::cmp_less_equal(count, *most));
}

void Count::narrow(Count other) {
  least = std::max(least, other.least);
  if (!most || (other.most && *other.most < *most)) most = other.most;
}

Shape::Shape(const Schemas& schemas, Source& source) : parts(schemas) {
  for (const Json* schema : schemas) add_keywords(*this, *schema, source);
}

bool Shape::has(std::string_view name) const {
  return std::ranges::any_of(parts, [&](const Json* part) { return part->find(name) != nullptr; });
}

const Json& Shape::keyword(std::string_view name) const {
  for (const Json* part : parts) {
    if (const Json* found = part->find(name)) return *found;
  }
  fail("the schema has no {}", name);
}

Schemas Shape::element(std::size_t index) const {
  Schemas schemas;
  for (const auto [prefix, others] : element_rules) {
    const Json* schema = prefix && index < prefix->items.size() ? prefix->items[index] : others;
    if (schema) schemas.push_back(schema);
  }
  return schemas;
}

Schemas Shape::member(std::string_view key, Source& source, Reading reading) const {
  const auto matches = [&](const Json& pattern, Reading how) {
    source.budget().spend(key.size());
    const Automaton* automaton = source.pattern(pattern.name, *pattern.parent, how);
    return automaton && automaton->accepts(key);
  };
  // Where validators may disagree on a match, a narrow reading obeys both outcomes and a wide one neither.
  const Reading applies = reading == Reading::narrow ? Reading::wide : Reading::narrow;
  Schemas schemas;
  source.budget().spend(member_rules.size() * (1 + key.size() / 64));
  for (const MemberRules& rules : member_rules) {
    const Json* declared = rules.properties ? rules.properties->find(key) : nullptr;
    if (declared) schemas.push_back(declared);
    bool is_other = !declared;
    for (std::size_t at = 0; rules.patterns && at < rules.patterns->items.size(); ++at) {
      const Json& pattern = *rules.patterns->items[at];
      if (matches(pattern, applies)) schemas.push_back(&pattern);
      if (matches(pattern, reading)) is_other = false;
    }
    if (is_other && rules.others) schemas.push_back(rules.others);
  }
  return schemas;
}

const Json* discriminator_of(const Json& schema) {
  const Json* discriminator = schema.find("discriminator");
  const Json* name = discriminator ? discriminator->find("propertyName") : nullptr;
  const bool is_union = schema.find("oneOf") || schema.find("anyOf");
  return is_union && name && name->is(Json::Kind::string) ? name : nullptr;
}

bool shapes_values(const Json& schema) {
  return discriminator_of(schema) || std::ranges::any_of(schema.items, [](const Json* keyword) {
           return !leaves_shape_alone(keyword->name);
         });
}

}  // namespace fovea::schema
