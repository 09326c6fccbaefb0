#include <algorithm>
#include <map>

#include "base/error.h"
#include "chat/jinja/access.h"
#include "chat/jinja/budget.h"
#include "chat/jinja/builtins.h"
#include "chat/jinja/strings.h"

namespace fovea::jinja {
namespace {

using Type = Value::Type;

Value list_of_strings(std::vector<PromptText> pieces) {
  List items;
  for (PromptText& piece : pieces) items.push_back(Value::string(std::move(piece)));
  return Value::list(std::move(items));
}

template <Side kSide>
Value strip_method(const Value& self, const Arguments& arguments) {
  const Value characters = arguments.bind({"chars"})[0];
  if (!is_given(characters)) return Value::string(strip(self.as_string(), kSide));
  return Value::string(strip(self.as_string(), kSide, characters.as_string().str()));
}

template <Side kSide>
Value split_method(const Value& self, const Arguments& arguments) {
  const List given = arguments.bind({"sep", "maxsplit"});
  const std::int64_t limit = is_given(given[1]) ? given[1].as_integer() : -1;
  if (is_given(given[0]))
    return list_of_strings(split(self.as_string(), given[0].as_string().str(), limit, kSide));
  if (kSide == Side::right && limit >= 0) fail("rsplit with a limit but no separator is not supported");
  return list_of_strings(split_at_spaces(self.as_string(), limit));
}

template <Side kSide>
Value has_affix(const Value& self, const Arguments& arguments) {
  const Value wanted = arguments.bind({"affix"})[0];
  const List choices = wanted.list_kind() == ListKind::tuple ? wanted.as_list() : List{wanted};
  const std::string& text = self.as_string().str();
  return Value::boolean(std::ranges::any_of(choices, [&](const Value& choice) {
    spend_on(choice);
    return kSide == Side::left ? text.starts_with(choice.as_string().str())
                               : text.ends_with(choice.as_string().str());
  }));
}

template <Side kSide>
Value remove_affix(const Value& self, const Arguments& arguments) {
  if (!has_affix<kSide>(self, arguments).is_true()) return self;
  const std::size_t size = arguments.bind({"affix"})[0].as_string().size();
  return Value::string(
      self.as_string().substr(kSide == Side::left ? size : 0, self.as_string().size() - size));
}

template <Side kSide>
Value find_substring(const Value& self, const Arguments& arguments) {
  const std::string_view text = self.as_string().str();
  const std::string needle = arguments.bind({"sub"})[0].as_string().str();
  spend_on_search(text, needle);
  const std::size_t at = kSide == Side::left ? text.find(needle) : text.rfind(needle);
  return Value::integer(
      at == std::string::npos ? -1 : static_cast<std::int64_t>(count_characters(text.substr(0, at))));
}

template <LetterCase kCase>
Value case_method(const Value& self, const Arguments& arguments) {
  arguments.bind({});
  return Value::string(change_case(self.as_string(), kCase));
}

Value count_method(const Value& self, const Arguments& arguments) {
  const std::string needle = arguments.bind({"sub"})[0].as_string().str();
  return Value::integer(std::ssize(split(self.as_string(), needle, -1, Side::left)) - 1);
}

Value replace_method(const Value& self, const Arguments& arguments) {
  const List given = arguments.bind({"old", "new", "count"});
  const std::int64_t limit = is_given(given[2]) ? given[2].as_integer() : -1;
  return Value::string(replace(self.as_string(), given[0].as_string().str(), given[1].as_string(), limit));
}

Value join_method(const Value& self, const Arguments& arguments) {
  std::vector<PromptText> pieces;
  for (const Value& item : items_of(arguments.bind({"iterable"})[0])) {
    spend_on(item);
    pieces.push_back(item.as_string());
  }
  return Value::string(join(pieces, self.as_string()));
}

Value splitlines_method(const Value& self, const Arguments& arguments) {
  arguments.bind({});
  return list_of_strings(split_lines(self.as_string()));
}

Value get_method(const Value& self, const Arguments& arguments) {
  const List given = arguments.bind({"key", "default"});
  if (const Value* entry = find_entry(self.as_dict(), given[0])) return *entry;
  return arguments.positional.size() == 2 ? given[1] : Value::none();
}

Value values_method(const Value& self, const Arguments&) {
  List values;
  for (const auto& entry : self.as_dict()) values.push_back(entry.second);
  return Value::list(std::move(values));
}

}  // namespace

std::optional<Value> find_method(const Value& object, std::string_view name) {
  static const std::map<std::string_view, Builtin> kStringMethods = {
      {"capitalize", case_method<LetterCase::capitalized>},
      {"count", count_method},
      {"endswith", has_affix<Side::right>},
      {"find", find_substring<Side::left>},
      {"join", join_method},
      {"lower", case_method<LetterCase::lower>},
      {"lstrip", strip_method<Side::left>},
      {"removeprefix", remove_affix<Side::left>},
      {"removesuffix", remove_affix<Side::right>},
      {"replace", replace_method},
      {"rfind", find_substring<Side::right>},
      {"rsplit", split_method<Side::right>},
      {"rstrip", strip_method<Side::right>},
      {"split", split_method<Side::left>},
      {"splitlines", splitlines_method},
      {"startswith", has_affix<Side::left>},
      {"strip", strip_method<Side::both>},
      {"title", case_method<LetterCase::title>},
      {"upper", case_method<LetterCase::upper>},
  };
  static const std::map<std::string_view, Builtin> kDictMethods = {
      {"get", get_method},
      {"items", [](const Value& self, const Arguments&) { return Value::list(pairs_of(self)); }},
      {"keys", [](const Value& self, const Arguments&) { return Value::list(items_of(self)); }},
      {"values", values_method},
  };
  if (!object.is(Type::string) && !object.is(Type::dict)) return std::nullopt;
  const auto& methods = object.is(Type::string) ? kStringMethods : kDictMethods;
  const auto found = methods.find(name);
  if (found == methods.end()) return std::nullopt;
  const Builtin method = found->second;
  return Value::method([method, object](const Arguments& arguments) { return method(object, arguments); },
                       object);
}

}  // namespace fovea::jinja
