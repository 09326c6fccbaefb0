#pragma once

#include <deque>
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

  Node run(const Schemas& root);

  /// Its node may be used at once, and is defined by the end of `run`.
  CompiledValue value(const Schemas& schemas);
  /// The strings of `shape`, as `set` describes them.
  std::optional<Node> string(const MergedSchema& shape, StringSet set);

  grammar::GrammarBuilder& builder;
  SchemaContext& source;
  Branches branches{source};
  Strings strings{source};
  Constants constants{branches, strings};
  JsonSyntax syntax{builder, source.budget()};
  std::deque<Automaton> key_automata;  ///< kept, because `syntax` knows them by address

 private:
  std::vector<Form> forms(const MergedSchema& shape);

  Numbers numbers_{source};
  Goals goals_;
  std::map<std::vector<const MergedSchema*>, CompiledValue> values_;
  std::map<const MergedSchema*, CompiledValue> shapes_;
  std::deque<const MergedSchema*> undefined_;
};

std::optional<Form> array_form(const MergedSchema& shape, Compiler& compiler);
std::optional<Form> object_form(const MergedSchema& shape, Compiler& compiler);

}  // namespace fovea::schema
