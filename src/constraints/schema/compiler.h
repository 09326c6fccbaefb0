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

/// The texts of a value, and the goal of there being any.
struct Value {
  Node node;
  Goals::Goal goal;
};

/// The texts of one type within a shape, and the values that they cannot do without.
struct Form {
  Node node;
  std::vector<Goals::Goal> needs;
};

/// Turns one schema into nodes. Shapes wait in a queue, so that references cost no stack.
class Compiler {
 public:
  Compiler(grammar::Builder& target, Source& schema) : builder(target), source(schema) {}

  Node run(const Schemas& root);

  /// Its node may be used at once, and is defined by the end of `run`.
  Value value(const Schemas& schemas);
  /// The strings of `shape`, as `set` describes them.
  std::optional<Node> string(const Shape& shape, StringSet set);

  grammar::Builder& builder;
  Source& source;
  Branches branches{source};
  Strings strings{source};
  Constants constants{branches, strings};
  Syntax syntax{builder, source.budget()};
  std::deque<Automaton> key_automata;  ///< kept, because `syntax` knows them by address

 private:
  std::vector<Form> forms(const Shape& shape);

  Numbers numbers_{source};
  Goals goals_;
  std::map<std::vector<const Shape*>, Value> values_;
  std::map<const Shape*, Value> shapes_;
  std::deque<const Shape*> undefined_;
};

std::optional<Form> array_form(const Shape& shape, Compiler& compiler);
std::optional<Form> object_form(const Shape& shape, Compiler& compiler);

}  // namespace fovea::schema
