#include "constraints/schema/constants.h"

#include <algorithm>

#include "constraints/schema/numbers.h"

namespace fovea::schema {
namespace {

constexpr int kProofDepth = 3;

bool has_no_value(const MergedSchema& shape, Branches& branches, int depth, const JsonValue* tag);

/// `tag` is a key that every object is known to have.
bool have_no_value(const std::vector<const MergedSchema*>& shapes, Branches& branches, int depth,
                   const JsonValue* tag = nullptr) {
  return std::ranges::all_of(
      shapes, [&](const MergedSchema* shape) { return has_no_value(*shape, branches, depth, tag); });
}

bool has_no_array(const MergedSchema& shape, Branches& branches, int depth) {
  for (int index = 0; depth > 0 && index < shape.elements.least; ++index) {
    if (have_no_value(branches.of(shape.element(index)), branches, depth - 1)) return true;
    if (index >= static_cast<int>(shape.prefix_size)) break;
  }
  return shape.elements.is_empty();
}

bool has_no_object(const MergedSchema& shape, Branches& branches, int depth, const JsonValue* tag) {
  const auto is_barred = [&](std::string_view key) {
    return have_no_value(branches.of(shape.member(key, branches.source(), Reading::wide)), branches,
                         depth - 1);
  };
  if (shape.members.is_empty()) return true;
  return depth > 0 && ((tag && is_barred(tag->text)) || std::ranges::any_of(shape.required, is_barred));
}

bool has_no_value(const MergedSchema& shape, Branches& branches, int depth, const JsonValue* tag) {
  unsigned types = shape.types;
  if (shape.constants) {
    branches.source().budget().spend(shape.constants->size());
    unsigned listed = 0;
    for (const JsonValue* value : *shape.constants) listed |= type_of(*value);
    types &= listed;
  }
  return !(types & (kNull | kBoolean)) && (!(types & kNumber) || has_empty_range(shape)) &&
         (!(types & kString) || shape.length.is_empty()) &&
         (!(types & kArray) || has_no_array(shape, branches, depth)) &&
         (!(types & kObject) || has_no_object(shape, branches, depth, tag));
}

/// The fast path, which compares no pairs: each option has constants of its own, as its value or under
/// `key`.
bool differ_in_constants(const JsonValue& one_of, std::optional<std::string_view> key, Branches& branches,
                         Constants& constants) {
  const JsonValue* tag = discriminator_of(*one_of.parent);
  std::map<std::string, const JsonValue*> owners;
  const auto claim = [&](const Schemas& schemas, const JsonValue* option) {
    const auto values = constants.candidates(schemas);
    return values && std::ranges::all_of(*values, [&](const JsonValue* value) {
             return owners.try_emplace(canonical(*value), option).first->second == option;
           });
  };
  return std::ranges::all_of(one_of.items, [&](const JsonValue* option) {
    if (!key) return claim({option}, option);
    return std::ranges::all_of(branches.of({option}, *one_of.parent), [&](const MergedSchema* shape) {
      branches.source().budget().spend(shape->required.size() / 8);
      const bool has_key = (tag && tag->text == *key) || std::ranges::count(shape->required, *key) > 0;
      return shape->types == kObject && has_key &&
             claim(shape->member(*key, branches.source(), Reading::wide), option);
    });
  });
}

}  // namespace

bool is_provably_empty(const Schemas& schemas, Branches& branches) {
  return have_no_value(branches.of(schemas), branches, kProofDepth);
}

void require_exclusive(const JsonValue& one_of, Branches& branches, Constants& constants) {
  const std::vector<const JsonValue*>& options = one_of.items;
  if (options.size() < 2 || differ_in_constants(one_of, std::nullopt, branches, constants)) return;
  const auto tells_apart = [&](std::string_view key) {
    return differ_in_constants(one_of, key, branches, constants);
  };
  const JsonValue* tag = discriminator_of(*one_of.parent);
  if (tag && tells_apart(tag->text)) return;
  const std::vector<const MergedSchema*> first = branches.of({options[0]}, *one_of.parent);
  if (!first.empty() && std::ranges::any_of(first[0]->required, tells_apart)) return;

  for (std::size_t b = 1; b < options.size(); ++b) {
    for (std::size_t a = 0; a < b; ++a) {
      if (have_no_value(branches.of({options[a], options[b]}, *one_of.parent), branches, kProofDepth, tag))
        continue;
      branches.source().refuse(one_of,
                               fmt::format("a value may fit both options {} and {}; use \"anyOf\"", a, b));
      return;
    }
  }
}

}  // namespace fovea::schema
