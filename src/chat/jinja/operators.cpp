#include "chat/jinja/operators.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "chat/jinja/budget.h"
#include "chat/jinja/printing.h"

namespace fovea::jinja {
namespace {

using Type = Value::Type;

[[noreturn]] void fail_operands(std::string_view symbol, const Value& left, const Value& right) {
  left.require_defined();
  right.require_defined();
  fail("cannot apply '{}' to {} and {}", symbol, left.type_name(), right.type_name());
}

bool is_sequence(const Value& value) {
  return value.is(Type::list) && value.list_kind() != ListKind::generator;
}

bool are_like_sequences(const Value& left, const Value& right) {
  return is_sequence(left) && is_sequence(right) && left.list_kind() == right.list_kind();
}

std::int64_t integer_operation(std::string_view symbol, std::int64_t left, std::int64_t right) {
  std::int64_t result = 1;
  bool overflow = false;
  if (symbol == "+") {
    overflow = __builtin_add_overflow(left, right, &result);
  } else if (symbol == "-") {
    overflow = __builtin_sub_overflow(left, right, &result);
  } else if (symbol == "*") {
    overflow = __builtin_mul_overflow(left, right, &result);
  } else if (symbol == "**") {
    for (; right > 0; right /= 2) {
      if (right % 2 == 1) result = integer_operation("*", result, left);
      if (right > 1) left = integer_operation("*", left, left);
    }
  } else if (right == -1) {  // The lowest integer divided by -1 traps.
    result = symbol == "%" ? 0 : integer_operation("-", 0, left);
  } else {
    const bool rounds_up = left % right != 0 && (left < 0) != (right < 0);
    result = symbol == "%" ? left % right + (rounds_up ? right : 0) : left / right - (rounds_up ? 1 : 0);
  }
  if (overflow) fail("an integer does not fit in 64 bits");
  return result;
}

double real_operation(std::string_view symbol, double left, double right) {
  if (symbol == "+") return left + right;
  if (symbol == "-") return left - right;
  if (symbol == "*") return left * right;
  if (symbol == "/") return left / right;
  if (symbol == "**") return std::pow(left, right);
  double remainder = std::fmod(left, right);
  if (remainder != 0 && (remainder < 0) != (right < 0)) remainder += right;
  return symbol == "%" ? std::copysign(remainder, right) : std::round((left - remainder) / right);
}

Value arithmetic(std::string_view symbol, const Value& left, const Value& right) {
  if ((symbol[0] == '/' || symbol == "%") && right.as_real() == 0) fail("division by zero");
  const bool is_whole =
      left.is_whole() && right.is_whole() && symbol != "/" && (symbol != "**" || right.as_real() >= 0);
  if (is_whole) return Value::integer(integer_operation(symbol, left.as_integer(), right.as_integer()));
  return Value::real(real_operation(symbol, left.as_real(), right.as_real()));
}

Value repeat(const Value& sequence, std::int64_t times) {
  const bool is_string = sequence.is(Type::string);
  const std::size_t bytes =
      is_string ? sequence.as_string().size() : sequence.as_list().size() * sizeof(Value);
  const std::size_t count = bytes == 0 || times < 0 ? 0 : times;
  require_sane_size(count);
  require_sane_size(count * bytes);
  if (is_string) {
    PromptText text;
    if (count > 0) text = sequence.as_string();
    while (text.size() < count * bytes) text += text.substr(0, count * bytes - text.size());
    return Value::string(std::move(text));
  }
  spend_on_items(count);
  List items;
  for (std::size_t i = 0; i < count; ++i)
    items.insert(items.end(), sequence.as_list().begin(), sequence.as_list().end());
  return Value::list(std::move(items), sequence.list_kind());
}

bool contains(const Value& container, const Value& item) {
  if (container.is(Type::undefined)) return false;
  if (container.is(Type::string)) {
    spend_on_search(container.as_string().str(), item.as_string().str());
    return container.as_string().str().find(item.as_string().str()) != std::string::npos;
  }
  if (container.is(Type::dict)) return find_entry(container.as_dict(), item) != nullptr;
  if (!container.is(Type::list)) fail_operands("in", item, container);
  return std::ranges::find(container.as_list(), item) != container.as_list().end();
}

}  // namespace

Value apply_operator(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "~" || (symbol == "+" && left.is(Type::string) && right.is(Type::string))) {
    PromptText text = to_text(left);
    text += to_text(right);
    return Value::string(std::move(text));
  }
  if (left.is_number() && right.is_number()) return arithmetic(symbol, left, right);
  if (symbol == "+" && are_like_sequences(left, right)) {
    List items = left.as_list();
    items.insert(items.end(), right.as_list().begin(), right.as_list().end());
    return Value::list(std::move(items), left.list_kind());
  }
  if (symbol == "*" && (left.is_whole() || right.is_whole())) {
    const Value& sequence = left.is_whole() ? right : left;
    const Value& times = left.is_whole() ? left : right;
    if (sequence.is(Type::string) || is_sequence(sequence)) return repeat(sequence, times.as_integer());
  }
  fail_operands(symbol, left, right);
}

bool compare(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "==") return left == right;
  if (symbol == "!=") return left != right;
  if (symbol == "in") return contains(right, left);
  if (symbol == "not in") return !contains(right, left);
  const bool is_strictly = symbol[0] == '<' ? is_less(left, right) : is_less(right, left);
  return is_strictly || (symbol.ends_with('=') && left == right);
}

bool is_less(const Value& left, const Value& right) {
  spend_on_items(1);
  if (left.is_whole() && right.is_whole()) return left.as_integer() < right.as_integer();
  if (left.is_number() && right.is_number()) return left.as_real() < right.as_real();
  if (left.is(Type::string) && right.is(Type::string)) {
    spend_on_bytes(std::min(left.bytes(), right.bytes()));
    return left.as_string().str() < right.as_string().str();
  }
  if (!are_like_sequences(left, right)) fail_operands("<", left, right);
  const auto [in_left, in_right] = std::ranges::mismatch(left.as_list(), right.as_list());
  return in_right != right.as_list().end() &&
         (in_left == left.as_list().end() || is_less(*in_left, *in_right));
}

Value negate(const Value& value) {
  return value.is_whole() ? Value::integer(integer_operation("-", 0, value.as_integer()))
                          : Value::real(-value.as_real());
}

}  // namespace fovea::jinja
