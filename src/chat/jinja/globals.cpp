#include <algorithm>
#include <array>
#include <ctime>

#include "base/error.h"
#include "chat/jinja/budget.h"
#include "chat/jinja/builtins.h"
#include "chat/jinja/printing.h"

namespace fovea::jinja {
namespace {

Value range(const Arguments& arguments) {
  constexpr std::size_t kMaxItems = 100'000;  // the limit of Jinja's sandbox
  const List given = arguments.bind({"start", "stop", "step"});
  const bool has_start = arguments.positional.size() > 1;
  const std::int64_t stop = given[has_start ? 1 : 0].as_integer();
  const std::int64_t step = is_given(given[2]) ? given[2].as_integer() : 1;
  if (step == 0) fail("the step of a range cannot be zero");
  List items;
  for (std::int64_t value = has_start ? given[0].as_integer() : 0; step > 0 ? value < stop : value > stop;) {
    if (items.size() == kMaxItems) fail("a range has more than {} items", kMaxItems);
    items.push_back(Value::integer(value));
    if (__builtin_add_overflow(value, step, &value)) break;
  }
  return Value::list(std::move(items));
}

Dict entries_from(const Arguments& arguments) {
  if (arguments.positional.size() > 1)
    fail("expected at most one mapping, got {}", arguments.positional.size());
  Dict entries = arguments.positional.empty() ? Dict() : arguments.positional[0].as_dict();
  spend(entries.size());  // a namespace keeps them until the render ends
  for (const auto& [keyword, value] : arguments.keywords) set_entry(entries, Value::markup(keyword), value);
  return entries;
}

Value raise_exception(const Arguments& arguments) {
  std::string message = to_text(arguments.bind({"message"})[0]).str();
  std::ranges::replace_if(
      message, [](unsigned char byte) { return byte < ' '; }, ' ');
  fail("{}", message);
}

Value strftime_now(const Arguments& arguments) {
  const PromptText format = arguments.bind({"format"})[0].as_string();
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, 1024> buffer;
  const std::size_t size = std::strftime(buffer.data(), buffer.size(), format.str().c_str(), &local);
  if (size == 0 && format.size() != 0) fail("the format given to strftime_now is too long");
  PromptText text;
  text.append({buffer.data(), size}, format.has_literal(0, format.size()));
  return Value::string(std::move(text));
}

}  // namespace

std::optional<Value> find_global(std::string_view name, std::deque<Namespace>& namespaces) {
  if (name == "range") return Value::function(range);
  if (name == "raise_exception") return Value::function(raise_exception);
  if (name == "strftime_now") return Value::function(strftime_now);
  if (name == "dict")
    return Value::function([](const Arguments& arguments) { return Value::dict(entries_from(arguments)); });
  if (name != "namespace") return std::nullopt;
  return Value::function([&namespaces](const Arguments& arguments) {
    namespaces.push_back({entries_from(arguments)});
    return Value::space(namespaces.back());
  });
}

}  // namespace fovea::jinja
