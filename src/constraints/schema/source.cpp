#include "constraints/schema/source.h"

#include <charconv>

#include <array>
#include <cmath>
#include "base/percent_encoding.h"
#include "base/strings.h"
#include "base/utf8.h"

namespace fovea::schema {
namespace {

const JsonValue* pointed_child(const JsonValue& parent, std::string_view token) {
  const std::string name = replaced(replaced(token, "~1", "/"), "~0", "~");
  if (!parent.is(JsonValue::Kind::array)) return parent.find(name);
  std::size_t index = 0;
  std::from_chars(name.data(), name.data() + name.size(), index);
  return index < parent.items.size() && parent.items[index]->name == name ? parent.items[index] : nullptr;
}

/// What "#" means within `schema`: an `$id` starts a document of its own.
const JsonValue* resource_of(const JsonValue* schema) {
  for (; schema->parent; schema = schema->parent) {
    const JsonValue* id = schema->find("$id");
    if (id && id->is(JsonValue::Kind::string) && !id->text.empty() && !id->text.starts_with('#')) break;
  }
  return schema;
}

}  // namespace

StepBudget& SchemaContext::pattern_budget() {
  // Where compiling goes on after a failure, some must be left for the other patterns.
  constexpr std::size_t kShares = 5;
  pattern_budget_.ration(is_strict() ? 1 : kShares);
  return pattern_budget_;
}

void SchemaContext::refuse(const JsonValue& keyword, std::string_view why) const {
  if (!is_strict()) return;
  fail("the schema's {} at {} cannot be enforced: {}", excerpt(keyword.name), keyword.parent->path(), why);
}

bool SchemaContext::require(bool holds, const JsonValue& keyword, std::string_view why) const {
  if (!holds) refuse(keyword, why);
  return holds;
}

const JsonValue* SchemaContext::resolve(const JsonValue& reference) const {
  const bool is_pointer = reference.text == "#" || reference.text.starts_with("#/");
  if (!require(is_pointer, reference, "it must point into the schema itself, as \"#/$defs/Name\" does")) {
    return nullptr;
  }
  const std::string pointer = percent_decoded(reference.text);
  const JsonValue* target = resource_of(reference.parent);
  const std::vector<std::string_view> tokens = split_at(pointer, "/");
  for (std::size_t i = 1; target && i < tokens.size(); ++i) target = pointed_child(*target, tokens[i]);
  if (!target) refuse(reference, fmt::format("there is nothing at {}", excerpt(reference.text)));
  return target;
}

const Automaton* SchemaContext::pattern(std::string_view regex, const JsonValue& keyword, Reading reading,
                                        std::optional<int> longest) {
  budget_.spend(1 + regex.size() / 64);
  const auto [entry, is_new] = patterns_.try_emplace({regex, reading, longest});
  if (is_new) {
    try {
      entry->second = regex_automaton(regex, reading, pattern_budget(), longest);
    } catch (const Unenforceable& error) {
      refuse(keyword, error.what());
    }
  }
  return entry->second ? &*entry->second : nullptr;
}

std::string decimal_digits(double number) {
  if (number == 0) return "0";
  std::array<char, 400> digits;
  char* const first = digits.data();
  char* const last = first + digits.size();
  constexpr auto kFixed = std::chars_format::fixed;
  return {first, std::floor(number) == number ? std::to_chars(first, last, number, kFixed, 0).ptr
                                              : std::to_chars(first, last, number, kFixed).ptr};
}

std::string canonical(const JsonValue& value) {
  using Kind = JsonValue::Kind;
  if (value.is(Kind::number) && !value.is_written_as_integer()) return decimal_digits(value.real);
  if (value.items.empty()) return value.dump();
  std::string result = value.is(Kind::array) ? "[" : "{";
  for (const JsonValue* item : value.items) {
    if (value.is(Kind::object)) {
      item = value.items[item->sorted];
      result += json_string(item->name);
    }
    result += canonical(*item) + ',';
  }
  return result + ']';
}

std::string SchemaContext::paid_canonical(const JsonValue& value) {
  std::string text = canonical(value);
  budget_.spend(1 + text.size() / 8);
  return text;
}

}  // namespace fovea::schema
