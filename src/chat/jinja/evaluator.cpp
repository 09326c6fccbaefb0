#include "chat/jinja/evaluator.h"

#include <utility>

#include "base/error.h"
#include "chat/jinja/access.h"
#include "chat/jinja/builtins.h"
#include "chat/jinja/operators.h"

namespace fovea::jinja {
namespace {

constexpr int kMaxDepth = 400;

/// All operands but the first, which is the function or the subject.
Arguments arguments_of(const Expression& call, const List& operands) {
  const std::size_t first_keyword = operands.size() - call.labels.size();
  Arguments arguments;
  for (std::size_t i = 1; i < operands.size(); ++i) {
    if (i < first_keyword) {
      arguments.positional.push_back(operands[i]);
    } else {
      arguments.keywords.emplace_back(call.labels[i - first_keyword], operands[i]);
    }
  }
  return arguments;
}

Value dict_of(const List& keys_and_values) {
  Dict entries;
  for (std::size_t i = 0; i < keys_and_values.size(); i += 2)
    set_entry(entries, keys_and_values[i], keys_and_values[i + 1]);
  return Value::dict(std::move(entries));
}

/// Computes an expression that needs the values of all its operands.
Value combine(const Expression& expression, List operands) {
  switch (expression.kind) {
    case Expression::Kind::list:
      return Value::list(std::move(operands));
    case Expression::Kind::tuple:
      return Value::list(std::move(operands), ListKind::tuple);
    case Expression::Kind::dict:
      return dict_of(operands);
    case Expression::Kind::attribute:
      return get_attribute(operands[0], operands[1]);
    case Expression::Kind::item:
      return get_item(operands[0], operands[1]);
    case Expression::Kind::slice:
      return get_slice(operands[0], operands[1], operands[2], operands[3]);
    case Expression::Kind::call:
      return operands[0].as_function()(arguments_of(expression, operands));
    case Expression::Kind::filter:
      return apply_filter(expression.name, operands[0], arguments_of(expression, operands));
    case Expression::Kind::test:
      return Value::boolean(apply_test(expression.name, operands[0], arguments_of(expression, operands)));
    case Expression::Kind::negative:
      return negate(operands[0]);
    case Expression::Kind::logical_not:
      return Value::boolean(!operands[0].is_true());
    default:
      return apply_operator(expression.name, operands[0], operands[1]);
  }
}

}  // namespace

DepthGuard Evaluator::descend() {
  if (depth_ == kMaxDepth) fail("the template recurses too deeply");
  return DepthGuard(depth_);
}

Value Evaluator::evaluate(const Expression& expression, const Scope& scope) {
  const DepthGuard level = descend();
  Value value = compute(expression, scope);
  spend_on(value);
  return value;
}

Value Evaluator::compute(const Expression& expression, const Scope& scope) {
  const std::vector<Expression>& operands = expression.operands;
  switch (expression.kind) {
    case Expression::Kind::constant:
      return expression.constant;
    case Expression::Kind::variable:
      return look_up(expression.name, scope);
    case Expression::Kind::conditional:
      return evaluate(operands[evaluate(operands[0], scope).is_true() ? 1 : 2], scope);
    case Expression::Kind::comparison:
      return Value::boolean(compare_chain(expression, scope));
    case Expression::Kind::logical_and:
    case Expression::Kind::logical_or: {
      const Value left = evaluate(operands[0], scope);
      return left.is_true() == (expression.kind == Expression::Kind::logical_or)
                 ? left
                 : evaluate(operands[1], scope);
    }
    default: {
      List values;
      values.reserve(operands.size());
      for (const Expression& operand : operands) values.push_back(evaluate(operand, scope));
      line_ = expression.line;
      return combine(expression, std::move(values));
    }
  }
}

Value Evaluator::look_up(const std::string& name, const Scope& scope) {
  for (const Scope* place = &scope; place != nullptr; place = place->parent) {
    const auto found = place->variables.find(name);
    if (found != place->variables.end()) return found->second;
  }
  const std::optional<Value> global = find_global(name, namespaces_);
  return global ? *global : Value::undefined("'" + name + "' is undefined");
}

bool Evaluator::compare_chain(const Expression& expression, const Scope& scope) {
  Value left = evaluate(expression.operands[0], scope);
  for (std::size_t i = 0; i < expression.labels.size(); ++i) {
    Value right = evaluate(expression.operands[i + 1], scope);
    line_ = expression.line;
    if (!compare(expression.labels[i], left, right)) return false;
    left = std::move(right);
  }
  return true;
}

}  // namespace fovea::jinja
