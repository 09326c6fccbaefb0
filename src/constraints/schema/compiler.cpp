#include "constraints/schema/compiler.h"

#include <algorithm>
#include <array>

#include "constraints/schema/constants.h"

namespace fovea::schema {

Node Compiler::run(const Schemas& root) {
  const CompiledValue whole = value(root);
  for (; !undefined_.empty(); undefined_.pop_front()) {
    const CompiledValue declared = shapes_.at(undefined_.front());
    std::vector<Node> nodes;
    for (Form& form : forms(*undefined_.front())) {
      nodes.push_back(form.node);
      goals_.add_way(declared.goal, std::move(form.needs));
    }
    builder.define(declared.node, builder.choice(std::move(nodes)));
  }
  if (source.is_strict()) {
    // A copy, since the proofs may meet unions that no answer can reach.
    for (const JsonValue* one_of : std::vector(branches.exclusive_unions()))
      require_exclusive(*one_of, branches, constants);
  }
  goals_.require(whole.goal);
  return whole.node;
}

CompiledValue Compiler::value(const Schemas& schemas) {
  const std::vector<const MergedSchema*> options = branches.of(schemas);
  if (const auto known = values_.find(options); known != values_.end()) return known->second;
  const Goals::Goal goal = goals_.add(schemas.empty() ? nullptr : schemas[0]);
  std::vector<Node> nodes;
  for (const MergedSchema* shape : options) {
    if (!shapes_.contains(shape)) {
      shapes_[shape] = {builder.declare(), goals_.add(nullptr)};
      undefined_.push_back(shape);
    }
    nodes.push_back(shapes_[shape].node);
    goals_.add_way(goal, {shapes_[shape].goal});
  }
  const CompiledValue result{builder.choice(std::move(nodes)), goal};
  if (!options.empty()) values_[options] = result;  // each empty value keeps its own place, for the message
  return result;
}

std::optional<Node> Compiler::string(const MergedSchema& shape, StringSet set) {
  try {
    return syntax.string(set);
  } catch (const Unenforceable& error) {
    constexpr std::array kCounters{"minLength", "maxLength", "pattern", "format"};
    const auto is_there = [&](const char* name) { return shape.has(name); };
    source.refuse(shape.keyword(*std::find_if(kCounters.begin(), kCounters.end() - 1, is_there)),
                  error.what());
    return syntax.string({set.content});
  }
}

std::vector<Form> Compiler::forms(const MergedSchema& shape) {
  std::vector<Form> result;
  const auto add = [&](std::optional<Node> node) {
    if (node) result.push_back({*node});
  };
  if (shape.constants) {
    for (const JsonValue* constant : *shape.constants) {
      if (constants.fits(*constant, shape)) add(syntax.constant(*constant));
    }
    return result;
  }
  // Whoever writes "properties" and no type means an object.
  const unsigned types =
      shape.types == kAnyType && shape.mentioned_types ? shape.mentioned_types : shape.types;
  if (types & kNull) add(builder.literal("null"));
  if (types & kBoolean) add(builder.choice({builder.literal("true"), builder.literal("false")}));
  if (types & kNumber) add(syntax.number(numbers_.of(shape)));
  if (types & kString) add(string(shape, strings.of(shape)));
  for (auto form : {types & kArray ? array_form(shape, *this) : std::nullopt,
                    types & kObject ? object_form(shape, *this) : std::nullopt}) {
    if (form) result.push_back(*std::move(form));
  }
  return result;
}

}  // namespace fovea::schema
