#include "constraints/schema/regex.h"

#include <cctype>
#include <charconv>

#include "base/utf8.h"

namespace fovea::schema {
namespace {

CharSet digit_class(Reading reading) {
  if (reading == Reading::narrow) return {{'0', '9'}};
  static const CharSet digits = *general_category("Nd");
  return digits;
}

CharSet word_class(Reading reading) {
  CharSet word{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
  if (reading == Reading::narrow) return word;
  // Beyond ASCII, only common punctuation and currency signs are surely no part of a word.
  word.push_back({0x80, kLastCode});
  return grammar::without(word,
                          {{0xA0, 0xA9}, {0xAB, 0xB1}, {0xBB, 0xBB}, {0x2010, 0x203E}, {0x20A0, 0x20BF}});
}

CharSet space_class(Reading reading) {
  CharSet space{{'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680}, {0x2000, 0x200A},
                {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}};
  if (reading == Reading::wide) space.insert(space.end(), {{0x1C, 0x1F}, {0x85, 0x85}, {0xFEFF, 0xFEFF}});
  return united(std::move(space));
}

std::string_view take_braced(std::string_view& rest) {
  const std::size_t end = rest.find('}');
  if (!rest.starts_with('{') || end == std::string_view::npos)
    throw Unenforceable("an escape lacks its braces");
  const std::string_view inside = rest.substr(1, end - 1);
  rest.remove_prefix(end + 1);
  return inside;
}

CharSet take_category(std::string_view& rest) {
  const std::string_view name = take_braced(rest);
  if (auto set = general_category(name)) return *std::move(set);
  throw Unenforceable(fmt::format("{} is no general category of Unicode, such as L or Lu", excerpt(name)));
}

char32_t take_hex(std::string_view& rest, std::size_t count) {
  const bool braced = rest.starts_with('{');
  const std::string_view digits = braced ? take_braced(rest) : rest.substr(0, count);
  std::uint32_t code = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
  if (error != std::errc() || end != digits.data() + (braced ? digits.size() : count) || code > kLastCode) {
    throw Unenforceable("an escape has bad hexadecimal digits");
  }
  if (!braced) rest.remove_prefix(count);
  return code;
}

char32_t take_unicode(std::string_view& rest) {
  const char32_t high = take_hex(rest, 4);
  if (high < 0xD800 || high > 0xDBFF || !(rest.starts_with("\\ud") || rest.starts_with("\\uD"))) return high;
  std::string_view after = rest.substr(2);
  const char32_t low = take_hex(after, 4);
  if (low < 0xDC00) return high;
  rest = after;
  return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

char32_t escaped_character(char32_t letter, std::string_view& rest) {
  constexpr std::u32string_view kControls = U"tnvfr";
  if (const std::size_t at = kControls.find(letter); at != kControls.npos)
    return static_cast<char32_t>('\t' + at);
  if (letter == 'x') return take_hex(rest, 2);
  if (letter == 'u') return take_unicode(rest);
  if (letter == '0' && (rest.empty() || rest[0] < '0' || rest[0] > '9')) return 0;
  if (letter >= 0x80 || !std::isalnum(static_cast<int>(letter))) return letter;
  throw Unenforceable(fmt::format("the escape \\{} is not supported", static_cast<char>(letter)));
}

CharSet take_class_member(std::string_view& rest, Reading reading) {
  if (rest.starts_with("[:") || rest.starts_with("&&")) {
    throw Unenforceable("validators disagree on [: and && within a class");
  }
  if (take(rest, "\\b")) return {{'\b', '\b'}};
  if (take(rest, "\\")) return take_escape(rest, reading);
  const char32_t code = take_character(rest);
  return {{code, code}};
}

bool is_single(const CharSet& set) {
  return set.size() == 1 && set[0].first == set[0].last;
}

}  // namespace

bool take(std::string_view& rest, std::string_view prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

char32_t take_character(std::string_view& rest) {
  if (rest.empty()) throw Unenforceable("it ends within a class or an escape");
  const Utf8Character character = character_at(rest, 0);
  rest.remove_prefix(character.size);
  return character.code;
}

CharSet take_escape(std::string_view& rest, Reading reading) {
  const char32_t letter = take_character(rest);
  if (letter == 'd') return digit_class(reading);
  if (letter == 'w') return word_class(reading);
  if (letter == 's') return space_class(reading);
  if (letter == 'p') return take_category(rest);
  if (letter == 'D') return inverted(digit_class(opposite(reading)));
  if (letter == 'W') return inverted(word_class(opposite(reading)));
  if (letter == 'S') return inverted(space_class(opposite(reading)));
  if (letter == 'P') return inverted(take_category(rest));
  const char32_t code = escaped_character(letter, rest);
  return {{code, code}};
}

CharSet take_class(std::string_view& rest, Reading reading, StepBudget& budget) {
  const bool negated = take(rest, "^");
  if (negated) reading = opposite(reading);
  if (rest.starts_with(']')) throw Unenforceable("validators disagree on a class that starts with ]");
  // A class and its opposite are everything to each validator, though their narrow readings leave a gap.
  for (const std::string_view everything : {"\\s\\S]", "\\S\\s]", "\\w\\W]", "\\d\\D]"}) {
    if (!negated && take(rest, everything)) return {{0, kLastCode}};
  }
  CharSet ranges;
  while (!take(rest, "]")) {
    CharSet member = take_class_member(rest, reading);
    if (is_single(member) && !rest.starts_with("-]") && take(rest, "-")) {
      const CharSet last = take_class_member(rest, reading);
      if (!is_single(last) || last[0].first < member[0].first) throw Unenforceable("a class has a bad range");
      member[0].last = last[0].first;
    }
    budget.spend(member.size());
    ranges.insert(ranges.end(), member.begin(), member.end());
  }
  return negated ? inverted(united(std::move(ranges))) : united(std::move(ranges));
}

}  // namespace fovea::schema
