#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "chat/jinja/budget.h"
#include "chat/jinja/syntax.h"

namespace fovea::jinja {

using Variables = std::map<std::string, Value, std::less<>>;

struct Scope {
  const Scope* parent = nullptr;
  Variables variables;
};

/// Computes the expressions of one render, and keeps that render within bounds of work and stack.
class Evaluator {
 public:
  /// Fails if the render recurses too deeply.
  DepthGuard descend();

  Value evaluate(const Expression& expression, const Scope& scope);

  /// The line of the template at which an error has happened.
  int line() const { return line_; }
  void set_line(int line) { line_ = line; }

 private:
  Value compute(const Expression& expression, const Scope& scope);
  Value look_up(const std::string& name, const Scope& scope);
  bool compare_chain(const Expression& expression, const Scope& scope);

  std::deque<Namespace> namespaces_;
  RenderBudget budget_;
  int depth_ = 0;
  int line_ = 1;
};

}  // namespace fovea::jinja
