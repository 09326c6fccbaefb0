#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "constraints/schema/branches.h"
#include "constraints/schema/constants.h"
#include "constraints/schema/goals.h"
#include "constraints/schema/numbers.h"
#include "constraints/schema/syntax.h"

namespace fovea::schema {

/// The grammar node of a JSON value, and the goal that it be satisfiable.
struct CompiledValue {
  Node node;
  Goals::Goal goal;
};

/// The grammar node of one JSON type, and the nested values that must be satisfiable for it.
struct Form {
  Node node;
  std::vector<Goals::Goal> needs;
};

/// Turns one schema into nodes. Subschemas wait in a queue, so that references cost no stack.
class Compiler {
 public:
  Compiler(grammar::GrammarBuilder& target, SchemaContext& schema) : builder(target), source(schema) {}

  Node run(const Schemas& root, JsonSyntax& syntax);

  /// Its node may be used at once, and is defined by the end of `run`.
  CompiledValue value(const Schemas& schemas, JsonSyntax& syntax);
  /// The strings of `shape`, as `set` describes them. `spell` is a syntax's `string` or `keys`.
  std::optional<Node> string(const MergedSchema& shape, StringSet set,
                             const std::function<std::optional<Node>(const StringSet&)>& spell);

  grammar::GrammarBuilder& builder;
  SchemaContext& source;
  Branches branches{source};
  Strings strings{source};
  Constants constants{branches, strings};
  std::deque<Automaton> key_automata;  ///< kept, because a syntax knows them by address

 private:
  /// One schema may stand in places that spell it differently.
  using SpelledShape = std::pair<const MergedSchema*, JsonSyntax*>;

  std::vector<Form> forms(const MergedSchema& shape, JsonSyntax& syntax);

  Numbers numbers_{source};
  Goals goals_;
  std::map<std::pair<std::vector<const MergedSchema*>, JsonSyntax*>, CompiledValue> values_;
  std::map<SpelledShape, CompiledValue> shapes_;
  std::deque<SpelledShape> undefined_;
};

std::optional<Form> array_form(const MergedSchema& shape, Compiler& compiler, JsonSyntax& syntax);
std::optional<Form> object_form(const MergedSchema& shape, Compiler& compiler, JsonSyntax& syntax);

}  // namespace fovea::schema
