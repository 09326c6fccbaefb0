#include "constraints/schema/constants.h"

#include <algorithm>
#include <set>

#include "constraints/schema/numbers.h"

namespace fovea::schema {
namespace {

std::string paid_canonical(const Json& value, Budget& budget) {
  std::string text = value.canonical();
  budget.spend(1 + text.size() / 8);
  return text;
}

}  // namespace

bool Constants::fits(const Json& value, const Shape& shape) {
  Budget& budget = branches_.source().budget();
  budget.spend(shape.parts.size() + value.text.size() / 8);
  if (!(shape.types & type_of(value))) return false;
  if (shape.constants && !shape.canonical_constants.contains(paid_canonical(value, budget))) return false;
  if (value.is(Json::Kind::number)) return allows_number(shape, value);
  if (value.is(Json::Kind::string)) return strings_.of(shape).holds(value.text);
  if (value.is(Json::Kind::array)) return array_fits(value, shape);
  return !value.is(Json::Kind::object) || object_fits(value, shape);
}

bool Constants::fits(const Json& value, const Schemas& schemas) {
  return std::ranges::any_of(branches_.of(schemas), [&](const Shape* shape) { return fits(value, *shape); });
}

bool Constants::fits_key(std::string_view key, const Shape& object) {
  return object.names.empty() ||
         fits(Json{.kind = Json::Kind::string, .text = std::string(key)}, object.names);
}

bool Constants::array_fits(const Json& array, const Shape& shape) {
  std::set<std::string> seen;
  for (std::size_t index = 0; index < array.items.size(); ++index) {
    const Json& element = *array.items[index];
    if (!fits(element, shape.element(index))) return false;
    if (shape.unique && !seen.insert(paid_canonical(element, branches_.source().budget())).second)
      return false;
  }
  return shape.elements.allows(array.items.size());
}

bool Constants::object_fits(const Json& object, const Shape& shape) {
  const auto is_present = [&](std::string_view key) { return object.find(key) != nullptr; };
  const auto member_fits = [&](const Json* member) {
    return fits_key(member->name, shape) && fits(*member, shape.member(member->name, branches_.source()));
  };
  branches_.source().budget().spend(shape.required.size());
  return shape.members.allows(object.items.size()) && std::ranges::all_of(shape.required, is_present) &&
         std::ranges::all_of(shape.tags, is_present) && std::ranges::all_of(object.items, member_fits);
}

std::optional<std::vector<const Json*>> Constants::candidates(const Schemas& schemas) {
  static const Document simple("[null, true, false]");
  std::vector<const Json*> values;
  std::set<std::string> seen;
  for (const Shape* shape : branches_.of(schemas)) {
    if (!shape->constants && (shape->types & ~(kNull | kBoolean))) return std::nullopt;
    for (const Json* value : shape->constants ? *shape->constants : simple.root().items) {
      std::string text = paid_canonical(*value, branches_.source().budget());
      if ((shape->types & type_of(*value)) && seen.insert(std::move(text)).second) values.push_back(value);
    }
  }
  return values;
}

}  // namespace fovea::schema
