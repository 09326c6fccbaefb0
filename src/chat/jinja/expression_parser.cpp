#include "chat/jinja/expression_parser.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace fovea::jinja {
namespace {

/// A long chain such as a + b + ... is parsed by a loop, but evaluated and destroyed by recursion.
constexpr int kMaxHeight = 256;

using Symbols = std::vector<std::string_view>;

}  // namespace

template <typename... Operands>
Expression ExpressionParser::node(Kind kind, std::string name, Operands... operands) const {
  Expression result{.kind = kind, .line = cursor_.peek().line, .name = std::move(name)};
  (add_operand(result, std::move(operands)), ...);
  return result;
}

void ExpressionParser::add_operand(Expression& parent, Expression operand) const {
  parent.height = std::max(parent.height, operand.height + 1);
  if (parent.height > kMaxHeight) cursor_.fail("an expression is nested too deeply");
  parent.operands.push_back(std::move(operand));
}

Expression ExpressionParser::constant(Value value) const {
  return {.kind = Kind::constant, .line = cursor_.peek().line, .constant = std::move(value)};
}

Expression ExpressionParser::variable(std::string name) const {
  return node(Kind::variable, std::move(name));
}

Expression ExpressionParser::tuple(bool allows_conditional) {
  const auto element = [&] { return allows_conditional ? expression() : disjunction(); };
  Expression first = element();
  if (!cursor_.at(",")) return first;
  Expression result = node(Kind::tuple, "", std::move(first));
  while (cursor_.accept(",") && !cursor_.at(")") && !cursor_.at(JinjaToken::Kind::end_tag))
    add_operand(result, element());
  return result;
}

Expression ExpressionParser::target() {
  const DepthGuard level = cursor_.descend();
  const auto element = [&] {
    if (!cursor_.accept("(")) return variable(cursor_.expect_name());
    Expression inner = target();
    cursor_.expect(")");
    return inner;
  };
  Expression first = element();
  if (cursor_.accept("."))
    return node(Kind::attribute, "", std::move(first), constant(Value::markup(cursor_.expect_name())));
  if (!cursor_.at(",")) return first;
  Expression result = node(Kind::tuple, "", std::move(first));
  while (cursor_.accept(",")) add_operand(result, element());
  return result;
}

Expression ExpressionParser::expression() {
  const DepthGuard level = cursor_.descend();
  Expression result = disjunction();
  while (cursor_.accept("if")) {
    Expression condition = disjunction();
    Expression otherwise =
        cursor_.accept("else") ? expression() : constant(Value::undefined("an inline if has no else"));
    result = node(Kind::conditional, "", std::move(condition), std::move(result), std::move(otherwise));
  }
  return result;
}

Expression ExpressionParser::chain(Kind kind, std::span<const std::string_view> symbols,
                                   const auto& operand) {
  Expression result = operand();
  while (std::ranges::any_of(symbols, [&](std::string_view symbol) { return cursor_.at(symbol); })) {
    result = node(kind, cursor_.peek().text, std::move(result));
    cursor_.take();
    add_operand(result, operand());
  }
  return result;
}

Expression ExpressionParser::disjunction() {
  const auto conjunction = [&] {
    return chain(Kind::logical_and, Symbols{"and"}, [&] { return negation(); });
  };
  return chain(Kind::logical_or, Symbols{"or"}, conjunction);
}

Expression ExpressionParser::negation() {
  if (!cursor_.accept("not")) return comparison();
  const DepthGuard level = cursor_.descend();
  return node(Kind::logical_not, "", negation());
}

Expression ExpressionParser::comparison() {
  const auto accept_symbol = [&]() -> std::string {
    for (const char* symbol : {"==", "!=", "<", "<=", ">", ">=", "in"}) {
      if (cursor_.accept(symbol)) return symbol;
    }
    return cursor_.at("in", 1) && cursor_.accept("not") && cursor_.accept("in") ? "not in" : "";
  };
  Expression result = arithmetic(0);
  bool is_chained = false;
  for (std::string symbol = accept_symbol(); !symbol.empty(); symbol = accept_symbol()) {
    if (!std::exchange(is_chained, true)) result = node(Kind::comparison, "", std::move(result));
    result.labels.push_back(symbol);
    add_operand(result, arithmetic(0));
  }
  return result;
}

Expression ExpressionParser::arithmetic(std::size_t precedence) {
  static const std::array<Symbols, 4> kOperators{Symbols{"+", "-"}, Symbols{"~"},
                                                 Symbols{"*", "/", "//", "%"}, Symbols{"**"}};
  if (precedence == kOperators.size()) return filtered();
  return chain(Kind::binary, kOperators[precedence], [&] { return arithmetic(precedence + 1); });
}

Expression ExpressionParser::filtered() {
  Expression result = signed_value();
  while (cursor_.at("|") || cursor_.at("is")) {
    result = cursor_.take().text == "|" ? filters(std::move(result)) : test(std::move(result));
  }
  return result;
}

Expression ExpressionParser::filters(Expression subject) {
  do {
    subject = node(Kind::filter, cursor_.expect_name(), std::move(subject));
    if (cursor_.accept("(")) subject = with_arguments(std::move(subject));
  } while (cursor_.accept("|"));
  return subject;
}

Expression ExpressionParser::test(Expression subject) {
  const bool is_negated = cursor_.accept("not");
  Expression result = node(Kind::test, cursor_.expect_name(), std::move(subject));
  const bool is_word =
      cursor_.at(JinjaToken::Kind::name) && !cursor_.at("else") && !cursor_.at("or") && !cursor_.at("and");
  if (cursor_.accept("(")) {
    result = with_arguments(std::move(result));
  } else if (is_word || cursor_.at(JinjaToken::Kind::string) || cursor_.at(JinjaToken::Kind::number) ||
             cursor_.at("[") || cursor_.at("{")) {
    add_operand(result, postfix(primary()));
  }
  return is_negated ? node(Kind::logical_not, "", std::move(result)) : std::move(result);
}

Expression ExpressionParser::signed_value() {
  if (!cursor_.at("-") && !cursor_.at("+")) return postfix(primary());
  const DepthGuard level = cursor_.descend();
  if (cursor_.take().text == "-") return node(Kind::negative, "", signed_value());
  return node(Kind::binary, "+", constant(Value::integer(0)), signed_value());
}

Expression ExpressionParser::postfix(Expression object) {
  while (true) {
    if (cursor_.accept("(")) {
      object = with_arguments(node(Kind::call, "", std::move(object)));
    } else if (cursor_.accept("[")) {
      object = subscript(std::move(object));
      cursor_.expect("]");
    } else if (!cursor_.accept(".")) {
      return object;
    } else if (cursor_.at(JinjaToken::Kind::number)) {
      object = node(Kind::item, "", std::move(object), number());
    } else {
      object = node(Kind::attribute, "", std::move(object), constant(Value::markup(cursor_.expect_name())));
    }
  }
}

Expression ExpressionParser::subscript(Expression object) {
  const auto bound = [&] {
    return cursor_.at(":") || cursor_.at("]") ? constant(Value::none()) : expression();
  };
  Expression result = node(Kind::item, "", std::move(object), cursor_.at(":") ? bound() : expression());
  if (!cursor_.accept(":")) return result;
  result.kind = Kind::slice;
  add_operand(result, bound());
  add_operand(result, cursor_.accept(":") ? bound() : constant(Value::none()));
  return result;
}

Expression ExpressionParser::primary() {
  if (cursor_.accept("true") || cursor_.accept("True")) return constant(Value::boolean(true));
  if (cursor_.accept("false") || cursor_.accept("False")) return constant(Value::boolean(false));
  if (cursor_.accept("none") || cursor_.accept("None")) return constant(Value::none());
  if (cursor_.at(JinjaToken::Kind::name)) return variable(cursor_.take().text);
  if (cursor_.at(JinjaToken::Kind::number)) return number();
  if (cursor_.at(JinjaToken::Kind::string)) {
    std::string text;
    while (cursor_.at(JinjaToken::Kind::string)) text += cursor_.take().text;
    return constant(Value::markup(text));
  }
  if (cursor_.accept("[")) return items(node(Kind::list, ""), "]");
  if (cursor_.accept("{")) return items(node(Kind::dict, ""), "}");
  if (!cursor_.accept("(")) cursor_.fail_expecting("an expression");
  Expression inner = cursor_.at(")") ? node(Kind::tuple, "") : tuple();
  cursor_.expect(")");
  return inner;
}

Expression ExpressionParser::number() {
  const std::string& digits = cursor_.take().text;
  const auto parse = [&](auto value) {
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) {
      cursor_.fail("a number is out of range");
    }
    return value;
  };
  const bool is_real = digits.find_first_of(".eE") != std::string::npos;
  return constant(is_real ? Value::real(parse(0.0)) : Value::integer(parse(std::int64_t{0})));
}

Expression ExpressionParser::items(Expression collection, std::string_view closer) {
  while (!cursor_.accept(closer)) {
    add_operand(collection, expression());
    if (collection.kind == Kind::dict) {
      cursor_.expect(":");
      add_operand(collection, expression());
    }
    if (!cursor_.at(closer)) cursor_.expect(",");
  }
  return collection;
}

Expression ExpressionParser::with_arguments(Expression call) {
  while (!cursor_.accept(")")) {
    if (cursor_.at("=", 1) || !call.labels.empty()) {
      call.labels.push_back(cursor_.expect_name());
      cursor_.expect("=");
    }
    add_operand(call, expression());
    if (!cursor_.at(")")) cursor_.expect(",");
  }
  return call;
}

}  // namespace fovea::jinja
