#include "documents/markup/entities.h"

#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "documents/markup/text.h"

namespace fovea::documents::markup {
namespace {

struct Entity {
  std::string_view name;
  std::string_view text;
};

constexpr std::size_t kLongestEntity = 12;
constexpr Entity kEntities[] = {
    {"amp", "&"},   {"lt", "<"},     {"gt", ">"},     {"quot", "\""}, {"apos", "'"},   {"nbsp", "\u00A0"},
    {"ensp", " "},  {"emsp", " "},   {"thinsp", " "}, {"ndash", "–"}, {"mdash", "—"},  {"hellip", "…"},
    {"lsquo", "‘"}, {"rsquo", "’"},  {"ldquo", "“"},  {"rdquo", "”"}, {"laquo", "«"},  {"raquo", "»"},
    {"bull", "•"},  {"middot", "·"}, {"sect", "§"},   {"para", "¶"},  {"dagger", "†"}, {"copy", "©"},
    {"reg", "®"},   {"trade", "™"},  {"euro", "€"},   {"pound", "£"}, {"yen", "¥"},    {"cent", "¢"},
    {"deg", "°"},   {"micro", "µ"},  {"plusmn", "±"}, {"minus", "−"}, {"times", "×"},  {"divide", "÷"},
    {"le", "≤"},    {"ge", "≥"},     {"ne", "≠"},     {"larr", "←"},  {"rarr", "→"},   {"frac12", "½"},
    {"auml", "ä"},  {"ouml", "ö"},   {"uuml", "ü"},   {"szlig", "ß"}, {"eacute", "é"}, {"egrave", "è"},
};

std::optional<std::string> numbered_character(std::string_view digits) {
  const bool is_hex = is_among(char_at(digits, 0), "xX");
  const char* const end = digits.data() + digits.size();
  utf8proc_int32_t code = 0;
  const auto [stop, error] = std::from_chars(digits.data() + (is_hex ? 1 : 0), end, code, is_hex ? 16 : 10);
  if (error != std::errc() || stop != end || !utf8proc_codepoint_valid(code)) return std::nullopt;
  utf8proc_uint8_t bytes[4];
  return printable(std::string(bytes, bytes + utf8proc_encode_char(code, bytes)));
}

std::optional<std::string> entity_text(std::string_view name) {
  if (name.starts_with('#')) return numbered_character(name.substr(1));
  const auto* const entity = std::ranges::find(kEntities, name, &Entity::name);
  if (entity == std::end(kEntities)) return std::nullopt;
  return std::string(entity->text);
}

}  // namespace

std::string without_entities(std::string_view html) {
  std::string text;
  while (!html.empty()) {
    const std::size_t end = html.front() == '&' ? html.substr(0, kLongestEntity).find(';') : kNowhere;
    const auto decoded = end == kNowhere ? std::nullopt : entity_text(html.substr(1, end - 1));
    text += decoded ? std::string_view(*decoded) : html.substr(0, 1);
    html.remove_prefix(decoded ? end + 1 : 1);
  }
  return text;
}

}  // namespace fovea::documents::markup
