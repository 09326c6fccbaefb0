#include "constraints/schema/strings.h"

#include <algorithm>

#include "base/utf8.h"

namespace fovea::schema {

bool StringSet::holds(std::string_view text) const {
  return length.allows(count_characters(text)) && content->accepts(text);
}

StringSet Strings::of(const MergedSchema& shape) {
  StringSet set{&anything_, shape.length};
  std::optional<int> longest;
  source_.budget().spend(shape.formats.size());
  for (const JsonValue* keyword : shape.formats) {
    const StringFormat* format = find_format(keyword->text, shape);
    if (!format) {
      // Zod names formats of its own, and spells each out in a pattern.
      const bool is_spelled_out = keyword->parent->find("pattern") && !needs_own_check(keyword->text);
      source_.require(is_spelled_out, *keyword, fmt::format("{} is not supported", excerpt(keyword->text)));
      continue;
    }
    set.content = narrowed(set.content, &format->automaton, *keyword);
    if (format->longest) longest = format->longest;
    set.length.narrow({0, longest});
  }
  for (const JsonValue* keyword : shape.patterns) {
    const CharacterRun* run = as_run(keyword->text);
    if (run) set.length.narrow(run->length);
    const Automaton* matches =
        run ? &run->content : source_.pattern(keyword->text, *keyword, Reading::narrow, longest);
    set.content = narrowed(set.content, matches, *keyword);
  }
  return set;
}

const Strings::CharacterRun* Strings::as_run(std::string_view pattern) {
  source_.budget().spend(1 + pattern.size() / 64);
  const auto [entry, is_new] = runs_.try_emplace(pattern);
  if (const std::optional<Regex> repeat =
          is_new ? repeated_class(pattern, source_.pattern_budget()) : std::nullopt) {
    Automaton::State state{{}, true};
    for (const auto [first, last] : repeat->parts[0].characters) state.add(first, last, 0);
    entry->second = CharacterRun{{{std::move(state)}}, {repeat->least, repeat->most}};
  }
  return entry->second ? &*entry->second : nullptr;
}

const Automaton* Strings::narrowed(const Automaton* content, const Automaton* by, const JsonValue& keyword) {
  if (!by) return content;
  if (content == &anything_) return by;
  const auto [entry, is_new] = intersections_.try_emplace({content, by});
  try {
    if (is_new) entry->second = intersection(*content, *by, source_.pattern_budget());
  } catch (const Unenforceable& error) {
    source_.refuse(keyword, error.what());
  }
  return entry->second ? &*entry->second : content;
}

}  // namespace fovea::schema
