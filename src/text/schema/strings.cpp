#include "text/schema/strings.h"

#include <algorithm>

#include "text/schema/formats.h"
#include "text/utf8.h"

namespace fovea::schema {

bool StringSet::holds(std::string_view text) const {
  const auto characters = std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  return length.allows(static_cast<std::size_t>(characters)) && content->accepts(text);
}

StringSet Strings::of(const Shape& shape) {
  StringSet set{&anything_, shape.length};
  std::optional<int> longest;
  source_.budget().spend(shape.formats.size());
  for (const Json* keyword : shape.formats) {
    const Format* format = find_format(keyword->text, shape.constants || !shape.patterns.empty());
    if (!format) {
      // Zod names formats of its own, and spells each out in a pattern.
      const bool is_spelled_out = keyword->parent->find("pattern") && !needs_own_check(keyword->text);
      source_.require(is_spelled_out, *keyword, fmt::format("{} is not supported", excerpt(keyword->text)));
      continue;
    }
    set.content = narrowed(set.content, &format->automaton, *keyword);
    if (!format->longest) continue;
    longest = format->longest;
    set.length.most = std::min(set.length.most.value_or(*longest), *longest);
  }
  for (const Json* keyword : shape.patterns) {
    const Automaton* matches = source_.pattern(keyword->text, *keyword, Reading::narrow, longest);
    set.content = narrowed(set.content, matches, *keyword);
  }
  return set;
}

const Automaton* Strings::narrowed(const Automaton* content, const Automaton* by, const Json& keyword) {
  if (!by) return content;
  if (content == &anything_) return by;
  const std::pair key(content, by);
  try {
    if (!intersections_.contains(key))
      intersections_.emplace(key, intersection(*content, *by, source_.budget()));
    return &intersections_.at(key);
  } catch (const Unenforceable& error) {
    source_.refuse(keyword, error.what());
    return content;
  }
}

}  // namespace fovea::schema
