#include "constraints/schema/branches.h"

#include <algorithm>
#include <unordered_set>

namespace fovea::schema {

std::vector<const MergedSchema*> Branches::of(const Schemas& schemas) {
  return shapes({{}}, schemas);
}

std::vector<const MergedSchema*> Branches::of(const Schemas& schemas, const JsonValue& own) {
  return shapes({{&own}}, schemas);
}

std::vector<const MergedSchema*> Branches::shapes(List branches, const Schemas& schemas) {
  constexpr std::size_t kStepsPerShape = 24;  // for its memory
  for (const JsonValue* schema : schemas) branches = both(branches, expand(*schema), *schema);
  std::vector<const MergedSchema*> result;
  for (const Schemas& branch : branches) {
    const auto [entry, is_new] = shapes_.try_emplace(branch, branch, source_);
    source_.budget().spend(is_new ? kStepsPerShape : 1);
    if (entry->second.types != 0) result.push_back(&entry->second);
  }
  return result;
}

const Branches::List& Branches::expand(const JsonValue& schema) {
  if (const auto known = expanded_.find(&schema); known != expanded_.end()) return known->second;
  if (std::ranges::find(open_, &schema) != open_.end()) {
    fail("the schema's \"$ref\" leads back to {} with no object or array in between", schema.path());
  }
  if (open_.size() == kMostLevels) {
    fail("the schema has more than {} references and unions within each other at {}", kMostLevels,
         schema.path());
  }
  if (!schema.is(JsonValue::Kind::object) && !schema.is(JsonValue::Kind::boolean)) {
    if (!schema.parent) fail("the schema must be an object, true or false");
    source_.refuse(schema, "a schema must be an object, true or false");
  }
  List branches;
  if (!schema.is_false()) branches.emplace_back();
  if (schema.is(JsonValue::Kind::object)) {
    if (shapes_values(schema)) branches[0].push_back(&schema);
    open_.push_back(&schema);
    for (const char* name : {"$ref", "allOf", "anyOf", "oneOf"}) {
      if (const JsonValue* keyword = schema.find(name)) apply(branches, *keyword);
    }
    open_.pop_back();
  }
  if (const JsonValue* nullable = schema.find("nullable"); nullable && nullable->is_true()) {
    static const JsonDocument null_schema(R"({"type": "null"})");
    branches.push_back({&null_schema.root()});
  }
  return expanded_[&schema] = std::move(branches);
}

void Branches::apply(List& branches, const JsonValue& keyword) {
  if (keyword.name == "$ref") {
    if (const JsonValue* target = source_.resolve(keyword))
      branches = both(branches, expand(*target), keyword);
    return;
  }
  if (!source_.require(keyword.is(JsonValue::Kind::array), keyword, "it must be an array")) return;
  if (keyword.name == "allOf") {
    for (const JsonValue* part : keyword.items) branches = both(branches, expand(*part), keyword);
    return;
  }
  List options;
  for (const JsonValue* option : keyword.items) {
    for (const Schemas& branch : expand(*option)) {
      source_.budget().spend(1 + branch.size());
      options.push_back(branch);
    }
  }
  if (keyword.name == "oneOf") exclusive_unions_.push_back(&keyword);
  branches = both(branches, options, keyword);
}

Branches::List Branches::both(const List& left, const List& right, const JsonValue& where) {
  if (left.size() > 1 && right.size() > 1 && left.size() * right.size() > kMostCombinations) {
    fail("the schema's unions at {} make more than {} combinations", where.path(), kMostCombinations);
  }
  List result;
  for (const Schemas& first : left) {
    const std::unordered_set<const JsonValue*> present(first.begin(), first.end());
    for (const Schemas& second : right) {
      source_.budget().spend(2 + first.size() + second.size());
      Schemas& joined = result.emplace_back(first);
      for (const JsonValue* schema : second) {
        if (!present.contains(schema)) joined.push_back(schema);
      }
    }
  }
  return result;
}

}  // namespace fovea::schema
