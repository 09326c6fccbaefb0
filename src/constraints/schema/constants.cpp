#include "constraints/schema/constants.h"

#include <algorithm>
#include <set>

#include "constraints/schema/numbers.h"

namespace fovea::schema {

bool Constants::fits(const JsonValue& value, const MergedSchema& shape) {
  branches_.source().budget().spend(shape.parts.size() + value.text.size() / 8);
  if (!(shape.types & type_of(value))) return false;
  if (shape.constants && !shape.canonical_constants.contains(branches_.source().paid_canonical(value)))
    return false;
  if (value.is(JsonValue::Kind::number)) return allows_number(shape, value);
  if (value.is(JsonValue::Kind::string)) return strings_.of(shape).holds(value.text);
  if (value.is(JsonValue::Kind::array)) return array_fits(value, shape);
  return !value.is(JsonValue::Kind::object) || object_fits(value, shape);
}

bool Constants::fits(const JsonValue& value, const Schemas& schemas) {
  return std::ranges::any_of(branches_.of(schemas),
                             [&](const MergedSchema* shape) { return fits(value, *shape); });
}

bool Constants::fits_key(std::string_view key, const MergedSchema& object) {
  return object.names.empty() ||
         fits(JsonValue{.kind = JsonValue::Kind::string, .text = std::string(key)}, object.names);
}

bool Constants::array_fits(const JsonValue& array, const MergedSchema& shape) {
  std::set<std::string> seen;
  for (std::size_t index = 0; index < array.items.size(); ++index) {
    const JsonValue& element = *array.items[index];
    if (!fits(element, shape.element(index))) return false;
    if (shape.unique && !seen.insert(branches_.source().paid_canonical(element)).second) return false;
  }
  return shape.elements.allows(array.items.size());
}

bool Constants::object_fits(const JsonValue& object, const MergedSchema& shape) {
  const auto is_present = [&](std::string_view key) { return object.find(key) != nullptr; };
  const auto member_fits = [&](const JsonValue* member) {
    return fits_key(member->name, shape) && fits(*member, shape.member(member->name, branches_.source()));
  };
  branches_.source().budget().spend(shape.required.size());
  return shape.members.allows(object.items.size()) && std::ranges::all_of(shape.required, is_present) &&
         std::ranges::all_of(shape.tags, is_present) && std::ranges::all_of(object.items, member_fits);
}

std::optional<std::vector<const JsonValue*>> Constants::candidates(const Schemas& schemas) {
  static const JsonDocument simple("[null, true, false]");
  std::vector<const JsonValue*> values;
  std::set<std::string> seen;
  for (const MergedSchema* shape : branches_.of(schemas)) {
    if (!shape->constants && (shape->types & ~(kNull | kBoolean))) return std::nullopt;
    for (const JsonValue* value : shape->constants ? *shape->constants : simple.root().items) {
      std::string text = branches_.source().paid_canonical(*value);
      if ((shape->types & type_of(*value)) && seen.insert(std::move(text)).second) values.push_back(value);
    }
  }
  return values;
}

}  // namespace fovea::schema
