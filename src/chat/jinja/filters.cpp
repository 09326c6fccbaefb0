#include <charconv>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/utf8.h"
#include "chat/jinja/access.h"
#include "chat/jinja/builtins.h"
#include "chat/jinja/operators.h"
#include "chat/jinja/printing.h"
#include "chat/jinja/strings.h"

namespace fovea::jinja {
namespace {

using Type = Value::Type;

Value call_string_method(std::string_view name, const Value& subject, const Arguments& arguments) {
  return find_method(Value::string(to_text(subject)), name)->as_function()(arguments);
}

template <LetterCase kCase>
Value case_filter(const Value& subject, const Arguments&) {
  return Value::string(change_case(to_text(subject), kCase));
}

Value string_filter(const Value& subject, const Arguments&) {
  return Value::string(to_text(subject));
}

Value trim_filter(const Value& subject, const Arguments& arguments) {
  return call_string_method("strip", subject, arguments);
}

Value replace_filter(const Value& subject, const Arguments& arguments) {
  const List given = arguments.bind({"old", "new", "count"});
  return call_string_method("replace", subject,
                            {{string_filter(given[0], {}), string_filter(given[1], {}), given[2]}});
}

Value default_filter(const Value& subject, const Arguments& arguments) {
  const List given = arguments.bind({"default_value", "boolean"});
  if (!subject.is(Type::undefined) && (subject.is_true() || !given[1].is_true())) return subject;
  return arguments.positional.empty() && given[0].is(Type::undefined) ? Value::markup("") : given[0];
}

Value length_filter(const Value& subject, const Arguments&) {
  if (subject.is(Type::undefined)) return Value::integer(0);
  if (subject.is(Type::dict)) return Value::integer(std::ssize(subject.as_dict()));
  if (subject.is(Type::string))
    return Value::integer(static_cast<std::int64_t>(count_characters(subject.as_string().str())));
  if (subject.list_kind() == ListKind::generator) subject.fail_expecting("a list");
  return Value::integer(std::ssize(subject.as_list()));
}

template <typename Number>
std::optional<Number> parse_number(const Value& value) {
  if (!value.is(Type::string)) return std::nullopt;
  const std::string text = strip(value.as_string(), Side::both).str();
  const char* end = text.data() + text.size();
  Number number{};
  const auto [stop, error] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

std::optional<double> to_real(const Value& value) {
  value.require_defined();
  return value.is_number() ? value.as_real() : parse_number<double>(value);
}

Value float_filter(const Value& subject, const Arguments& arguments) {
  const Value fallback = arguments.bind({"default"})[0];
  const std::optional<double> real = to_real(subject);
  return real || fallback.is(Type::undefined) ? Value::real(real.value_or(0)) : fallback;
}

Value int_filter(const Value& subject, const Arguments& arguments) {
  const Value fallback = arguments.bind({"default"})[0];
  if (subject.is_whole()) return Value::integer(subject.as_integer());
  if (const auto whole = parse_number<std::int64_t>(subject)) return Value::integer(*whole);
  const std::optional<double> real = to_real(subject);
  if (!real || std::isnan(*real)) return fallback.is(Type::undefined) ? Value::integer(0) : fallback;
  if (std::abs(*real) >= 0x1p63) fail("an integer does not fit in 64 bits");
  return Value::integer(static_cast<std::int64_t>(*real));
}

Value abs_filter(const Value& subject, const Arguments&) {
  return std::signbit(subject.as_real()) ? negate(subject) : subject;
}

/// An indent is given as a string or as a number of spaces.
PromptText indentation(const Value& width) {
  return (width.is(Type::string) ? width : apply_operator("*", Value::markup(" "), width)).as_string();
}

Value indent_filter(const Value& subject, const Arguments& arguments) {
  const List given = arguments.bind({"width", "first", "blank"});
  const PromptText margin = indentation(is_given(given[0]) ? given[0] : Value::integer(4));
  PromptText text = subject.as_string();
  text.append("\n", false);
  const std::vector<PromptText> lines = split_lines(text);
  const bool has_literal = text.has_literal(0, text.size());
  PromptText result;
  for (const PromptText& line : lines) {
    const bool is_first = &line == &lines.front();
    if (!is_first) result.append("\n", has_literal);
    if (is_first ? given[1].is_true() : line.size() != 0 || given[2].is_true()) result += margin;
    result += line;
    require_sane_size(result.size());
  }
  return Value::string(std::move(result));
}

/// transformers replaces Jinja's filter, which escapes for HTML, with plain json.dumps.
Value tojson_filter(const Value& subject, const Arguments& arguments) {
  const List given = arguments.bind({"ensure_ascii", "indent", "separators", "sort_keys"});
  JsonStyle style{.ensure_ascii = given[0].is_true(), .sort_keys = given[3].is_true()};
  if (is_given(given[1])) {
    style.indent = indentation(given[1]);
    style.item_separator = PromptText::markup(",");
  }
  if (is_given(given[2])) {
    style.item_separator = get_item(given[2], Value::integer(0)).as_string();
    style.key_separator = get_item(given[2], Value::integer(1)).as_string();
  }
  return Value::string(to_json(subject, style));
}

}  // namespace

Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments) {
  static const std::map<std::string_view, Builtin> kFilters = {
      {"abs", abs_filter},
      {"capitalize", case_filter<LetterCase::capitalized>},
      {"count", length_filter},
      {"d", default_filter},
      {"default", default_filter},
      {"float", float_filter},
      {"indent", indent_filter},
      {"int", int_filter},
      {"length", length_filter},
      {"lower", case_filter<LetterCase::lower>},
      {"replace", replace_filter},
      {"safe", string_filter},
      {"string", string_filter},
      {"title", case_filter<LetterCase::spaced_title>},
      {"tojson", tojson_filter},
      {"trim", trim_filter},
      {"upper", case_filter<LetterCase::upper>},
  };
  const auto found = kFilters.find(name);
  const Builtin filter = found == kFilters.end() ? find_sequence_filter(name) : found->second;
  if (filter == nullptr) fail("the filter {} is not supported", excerpt(name));
  return filter(subject, arguments);
}

}  // namespace fovea::jinja
