#include "constraints/schema/source.h"

#include <charconv>

#include "base/utf8.h"

namespace fovea::schema {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned byte = 0;
    const char* digits = text.data() + at + 1;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    result += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return result;
}

const Json* pointed_child(const Json& parent, std::string_view token) {
  std::string name;
  for (std::size_t at = 0; at < token.size(); ++at) {
    const std::string_view pair = token.substr(at, 2);
    name += pair == "~1" ? '/' : token[at];
    if (pair == "~0" || pair == "~1") ++at;
  }
  if (!parent.is(Json::Kind::array)) return parent.find(name);
  std::size_t index = 0;
  std::from_chars(name.data(), name.data() + name.size(), index);
  return index < parent.items.size() && parent.items[index]->name == name ? parent.items[index] : nullptr;
}

/// What "#" means within `schema`: an `$id` starts a document of its own.
const Json* resource_of(const Json* schema) {
  for (; schema->parent; schema = schema->parent) {
    const Json* id = schema->find("$id");
    if (id && id->is(Json::Kind::string) && !id->text.empty() && !id->text.starts_with('#')) break;
  }
  return schema;
}

}  // namespace

Budget& Source::pattern_budget() {
  // Where compiling goes on after a failure, some must be left for the other patterns.
  constexpr std::size_t kShares = 5;
  pattern_budget_.ration(is_strict() ? 1 : kShares);
  return pattern_budget_;
}

void Source::refuse(const Json& keyword, std::string_view why) const {
  if (!is_strict()) return;
  fail("the schema's {} at {} cannot be enforced: {}", excerpt(keyword.name), keyword.parent->path(), why);
}

bool Source::require(bool holds, const Json& keyword, std::string_view why) const {
  if (!holds) refuse(keyword, why);
  return holds;
}

const Json* Source::resolve(const Json& reference) const {
  const bool is_pointer = reference.text == "#" || reference.text.starts_with("#/");
  if (!require(is_pointer, reference, "it must point into the schema itself, as \"#/$defs/Name\" does")) {
    return nullptr;
  }
  const std::string pointer = percent_decoded(reference.text);
  const Json* target = resource_of(reference.parent);
  for (std::size_t slash = 1; target && slash < pointer.size();) {
    const std::size_t end = std::min(pointer.find('/', slash + 1), pointer.size());
    target = pointed_child(*target, std::string_view(pointer).substr(slash + 1, end - slash - 1));
    slash = end;
  }
  if (!target) refuse(reference, fmt::format("there is nothing at {}", excerpt(reference.text)));
  return target;
}

const Automaton* Source::pattern(std::string_view regex, const Json& keyword, Reading reading,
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

}  // namespace fovea::schema
