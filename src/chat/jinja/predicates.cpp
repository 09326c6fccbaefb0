// What Jinja calls tests: the names that follow "is".

#include <map>

#include "base/error.h"
#include "base/utf8.h"
#include "chat/jinja/builtins.h"
#include "chat/jinja/operators.h"

namespace fovea::jinja {
namespace {

using Type = Value::Type;
using Predicate = bool (*)(const Value&);

template <Type... kTypes>
bool is_any_of(const Value& value) {
  return (value.is(kTypes) || ...);
}

bool is_iterable(const Value& value) {
  return is_any_of<Type::undefined, Type::string, Type::list, Type::dict>(value);
}

bool leaves(const Value& value, const Value& divisor, std::int64_t remainder) {
  return apply_operator("%", value, divisor) == Value::integer(remainder);
}

}  // namespace

bool apply_test(std::string_view name, const Value& subject, const Arguments& arguments) {
  static const std::map<std::string_view, Predicate> kPredicates = {
      {"boolean", is_any_of<Type::boolean>},
      {"callable", is_any_of<Type::function, Type::undefined>},
      {"defined", [](const Value& value) { return !value.is(Type::undefined); }},
      {"even", [](const Value& value) { return leaves(value, Value::integer(2), 0); }},
      {"false", [](const Value& value) { return value.is(Type::boolean) && !value.is_true(); }},
      {"float", is_any_of<Type::real>},
      {"integer", is_any_of<Type::integer>},
      {"iterable", is_iterable},
      {"mapping", is_any_of<Type::dict>},
      {"none", is_any_of<Type::none>},
      {"number", [](const Value& value) { return value.is_number(); }},
      {"odd", [](const Value& value) { return leaves(value, Value::integer(2), 1); }},
      {"sequence",
       [](const Value& value) { return is_iterable(value) && value.list_kind() != ListKind::generator; }},
      {"string", is_any_of<Type::string>},
      {"true", [](const Value& value) { return value.is(Type::boolean) && value.is_true(); }},
      {"undefined", is_any_of<Type::undefined>},
  };
  static const std::map<std::string_view, std::string_view> kComparisons = {
      {"==", "=="},         {"eq", "=="},      {"equalto", "=="}, {"!=", "!="}, {"ne", "!="}, {"<", "<"},
      {"lt", "<"},          {"lessthan", "<"}, {"<=", "<="},      {"le", "<="}, {">", ">"},   {"gt", ">"},
      {"greaterthan", ">"}, {">=", ">="},      {"ge", ">="},      {"in", "in"},
  };
  if (const auto found = kPredicates.find(name); found != kPredicates.end()) return found->second(subject);
  const Value other = arguments.bind({"other"})[0];
  if (const auto found = kComparisons.find(name); found != kComparisons.end())
    return compare(found->second, subject, other);
  if (name == "divisibleby") return leaves(subject, other, 0);
  if (name == "sameas" && is_any_of<Type::boolean, Type::none>(other))
    return subject.is(other.type()) && subject == other;
  fail("the test {} is not supported", excerpt(name));
}

}  // namespace fovea::jinja
