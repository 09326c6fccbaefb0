#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "base/error.h"
#include "chat/jinja/access.h"
#include "chat/jinja/budget.h"
#include "chat/jinja/builtins.h"
#include "chat/jinja/operators.h"
#include "chat/jinja/printing.h"
#include "chat/jinja/strings.h"

namespace fovea::jinja {
namespace {

using Type = Value::Type;

/// Any path but a string is one key.
Value item_at(Value item, const Value& path) {
  if (!path.is(Type::string)) return get_item(item, path);
  for (const PromptText& step : split(path.as_string(), ".", -1, Side::left)) {
    const char* end = step.str().data() + step.size();
    std::uint32_t index = 0;
    const auto [stop, error] = std::from_chars(step.str().data(), end, index);
    item = get_item(item, error == std::errc() && stop == end ? Value::integer(index) : Value::string(step));
  }
  return item;
}

/// Follows a path such as "function.name" or "content.0". With no path, the item itself.
Value follow(const Value& item, const Value& path) {
  spend_on(item);
  if (!is_given(path)) return item;
  Value found = item_at(item, path);
  spend_on(found);
  return found;
}

/// A filter or a test that is applied to each item goes through its arguments each time.
void spend_on_arguments(const Arguments& arguments) {
  for (const Value& value : arguments.positional) spend_on(value);
  for (const auto& keyword : arguments.keywords) spend_on(keyword.second);
}

Value sort_key(const Value& item, const Value& path, const Value& case_sensitive) {
  const Value key = follow(item, path);
  if (!key.is(Type::string) || case_sensitive.is_true()) return key;
  return Value::string(change_case(key.as_string(), LetterCase::lower));
}

Value sorted(const List& items, const Value& path, const Value& case_sensitive, const Value& reverse) {
  const bool descending = reverse.is_true();
  // A multimap keeps equal keys in order, and tolerates the inconsistent order that NaN gives.
  const auto before = [&](const Value& a, const Value& b) {
    return descending ? is_less(b, a) : is_less(a, b);
  };
  std::multimap<Value, Value, decltype(before)> ordered(before);
  for (const Value& item : items) ordered.emplace(sort_key(item, path, case_sensitive), item);
  List result;
  for (const auto& entry : ordered) result.push_back(entry.second);
  return Value::list(std::move(result));
}

Value sort_filter(const Value& subject, const Arguments& arguments) {
  const List given = arguments.bind({"reverse", "case_sensitive", "attribute"});
  return sorted(items_of(subject), given[2], given[1], given[0]);
}

Value dictsort_filter(const Value& subject, const Arguments& arguments) {
  const List given = arguments.bind({"case_sensitive", "by", "reverse"});
  return sorted(pairs_of(subject), Value::integer(given[1] == Value::markup("value") ? 1 : 0), given[0],
                given[2]);
}

template <bool kLast>
Value end_filter(const Value& subject, const Arguments&) {
  const List items = items_of(subject);
  if (items.empty()) return Value::undefined("an empty sequence has no items");
  return kLast ? items.back() : items.front();
}

template <bool kLargest>
Value extreme_filter(const Value& subject, const Arguments& arguments) {
  const List given = arguments.bind({"case_sensitive", "attribute"});
  return end_filter<false>(sorted(items_of(subject), given[1], given[0], Value::boolean(kLargest)), {});
}

Value unique_filter(const Value& subject, const Arguments& arguments) {
  const List given = arguments.bind({"case_sensitive", "attribute"});
  std::set<std::string> seen;
  List result;
  for (const Value& item : items_of(subject)) {
    // Printed in a list, so that 1 and '1' differ.
    if (seen.insert(to_text(Value::list({sort_key(item, given[1], given[0])})).str()).second)
      result.push_back(item);
  }
  return Value::list(std::move(result), ListKind::generator);
}

Value sum_filter(const Value& subject, const Arguments& arguments) {
  const List given = arguments.bind({"attribute", "start"});
  Value total = is_given(given[1]) ? given[1] : Value::integer(0);
  if (!total.is_number()) total.fail_expecting("a number");
  for (const Value& item : items_of(subject)) total = apply_operator("+", total, follow(item, given[0]));
  return total;
}

Value join_filter(const Value& subject, const Arguments& arguments) {
  const List given = arguments.bind({"d", "attribute"});
  std::vector<PromptText> pieces;
  std::size_t bytes = 0;
  for (const Value& item : items_of(subject))
    require_sane_size(bytes += pieces.emplace_back(to_text(follow(item, given[1]))).size());
  return Value::string(join(pieces, to_text(given[0])));
}

Value reverse_filter(const Value& subject, const Arguments&) {
  if (subject.is(Type::string)) return get_slice(subject, Value::none(), Value::none(), Value::integer(-1));
  const List items = items_of(subject);
  return Value::list({items.rbegin(), items.rend()},
                     subject.list_kind() == ListKind::generator ? ListKind::list : ListKind::generator);
}

Value items_filter(const Value& subject, const Arguments&) {
  return Value::list(subject.is(Type::undefined) ? List() : pairs_of(subject), ListKind::generator);
}

Value take_first(Arguments& arguments) {
  if (arguments.positional.empty()) fail("a filter is missing an argument");
  const Value first = arguments.positional.front();
  arguments.positional.erase(arguments.positional.begin());
  return first;
}

Value map_filter(const Value& subject, const Arguments& arguments) {
  List items = subject.is_true() ? items_of(subject) : List();
  if (arguments.positional.empty()) {
    const List given = arguments.bind({"attribute", "default"});
    given[0].require_defined();
    for (Value& item : items) {
      item = follow(item, given[0]);
      if (item.is(Type::undefined) && is_given(given[1])) item = given[1];
    }
  } else {
    Arguments rest = arguments;
    const Value filter = take_first(rest);
    if (filter.as_string().str() == "map") fail("mapping the filter 'map' is not supported");
    std::size_t bytes = 0;
    for (Value& item : items) {
      spend_on(item);
      spend_on_arguments(rest);
      item = apply_filter(filter.as_string().str(), item, rest);
      spend_on(item);
      require_sane_size(bytes += item.bytes());
    }
  }
  return Value::list(std::move(items), ListKind::generator);
}

template <bool kKeepsPassing, bool kByAttribute>
Value select_filter(const Value& subject, const Arguments& arguments) {
  Arguments rest = arguments;
  const Value path = kByAttribute ? take_first(rest) : Value();
  const Value test = rest.positional.empty() ? Value() : take_first(rest);
  List kept;
  for (const Value& item : subject.is_true() ? items_of(subject) : List()) {
    const Value tested = follow(item, path);
    spend_on_arguments(rest);
    const bool passes = is_given(test) ? apply_test(test.as_string().str(), tested, rest) : tested.is_true();
    if (passes == kKeepsPassing) kept.push_back(item);
  }
  return Value::list(std::move(kept), ListKind::generator);
}

}  // namespace

Builtin find_sequence_filter(std::string_view name) {
  static const std::map<std::string_view, Builtin> kFilters = {
      {"dictsort", dictsort_filter},
      {"first", end_filter<false>},
      {"items", items_filter},
      {"join", join_filter},
      {"last", end_filter<true>},
      {"list", [](const Value& subject, const Arguments&) { return Value::list(items_of(subject)); }},
      {"map", map_filter},
      {"max", extreme_filter<true>},
      {"min", extreme_filter<false>},
      {"reject", select_filter<false, false>},
      {"rejectattr", select_filter<false, true>},
      {"reverse", reverse_filter},
      {"select", select_filter<true, false>},
      {"selectattr", select_filter<true, true>},
      {"sort", sort_filter},
      {"sum", sum_filter},
      {"unique", unique_filter},
  };
  const auto found = kFilters.find(name);
  return found == kFilters.end() ? nullptr : found->second;
}

}  // namespace fovea::jinja
