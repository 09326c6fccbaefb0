#include "constraints/schema/compiler.h"

#include <algorithm>
#include <array>

#include "constraints/schema/constants.h"

namespace fovea::schema {

Node Compiler::run(const Schemas& root, JsonSyntax& syntax) {
  const CompiledValue whole = value(root, syntax);
  for (; !undefined_.empty(); undefined_.pop_front()) {
    const CompiledValue declared = shapes_.at(undefined_.front());
    std::vector<Node> nodes;
    for (Form& form : forms(*undefined_.front().first, *undefined_.front().second)) {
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

CompiledValue Compiler::value(const Schemas& schemas, JsonSyntax& syntax) {
  const std::vector<const MergedSchema*> options = branches.of(schemas);
  if (const auto known = values_.find({options, &syntax}); known != values_.end()) return known->second;
  const Goals::Goal goal = goals_.add(schemas.empty() ? nullptr : schemas[0]);
  std::vector<Node> nodes;
  for (const MergedSchema* option : options) {
    const SpelledShape shape(option, &syntax);
    if (!shapes_.contains(shape)) {
      shapes_[shape] = {builder.declare(), goals_.add(nullptr)};
      undefined_.push_back(shape);
    }
    nodes.push_back(shapes_[shape].node);
    goals_.add_way(goal, {shapes_[shape].goal});
  }
  const CompiledValue result{builder.choice(std::move(nodes)), goal};
  // Each empty value keeps its own place, for the message.
  if (!options.empty()) values_[{options, &syntax}] = result;
  return result;
}

std::optional<Node> Compiler::string(const MergedSchema& shape, StringSet set,
                                     const std::function<std::optional<Node>(const StringSet&)>& spell) {
  try {
    return spell(set);
  } catch (const Unenforceable& error) {
    constexpr std::array kCounters{"minLength", "maxLength", "pattern", "format"};
    const auto is_there = [&](const char* name) { return shape.has(name); };
    source.refuse(shape.keyword(*std::find_if(kCounters.begin(), kCounters.end() - 1, is_there)),
                  error.what());
    return spell({set.content});
  }
}

std::vector<Form> Compiler::forms(const MergedSchema& shape, JsonSyntax& syntax) {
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
  if (types & kNull) add(syntax.word("null"));
  if (types & kBoolean) add(builder.choice({syntax.word("true"), syntax.word("false")}));
  if (types & kNumber) add(syntax.number(numbers_.of(shape)));
  if (types & kString)
    add(string(shape, strings.of(shape), [&](const StringSet& set) { return syntax.string(set); }));
  for (auto form : {types & kArray ? array_form(shape, *this, syntax) : std::nullopt,
                    types & kObject ? object_form(shape, *this, syntax) : std::nullopt}) {
    if (form) result.push_back(*std::move(form));
  }
  return result;
}

}  // namespace fovea::schema
