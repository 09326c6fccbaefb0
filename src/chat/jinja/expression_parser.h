#pragma once

#include <span>
#include <string>
#include <string_view>

#include "chat/jinja/syntax.h"
#include "chat/jinja/token_cursor.h"

namespace fovea::jinja {

/// Reads expressions with Jinja's precedence, by recursive descent.
class ExpressionParser {
 public:
  explicit ExpressionParser(TokenCursor& cursor) : cursor_(cursor) {}

  Expression expression();

  /// One expression, or a tuple of several. Without `allows_conditional`, it ends at an "if".
  Expression tuple(bool allows_conditional = true);

  /// A name, a tuple of names, or a namespace's attribute.
  Expression target();

  /// Applies the filter whose name comes next, and those chained after it.
  Expression filters(Expression subject);

  Expression constant(Value value) const;
  Expression variable(std::string name) const;

 private:
  using Kind = Expression::Kind;

  template <typename... Operands>
  Expression node(Kind kind, std::string name, Operands... operands) const;
  void add_operand(Expression& parent, Expression operand) const;

  Expression chain(Kind kind, std::span<const std::string_view> symbols, const auto& operand);
  Expression disjunction();
  Expression negation();
  Expression comparison();
  Expression arithmetic(std::size_t precedence);
  Expression filtered();
  Expression signed_value();
  Expression postfix(Expression object);
  Expression subscript(Expression object);
  Expression test(Expression subject);
  Expression primary();
  Expression number();
  Expression items(Expression collection, std::string_view closer);
  Expression with_arguments(Expression call);

  TokenCursor& cursor_;
};

}  // namespace fovea::jinja
