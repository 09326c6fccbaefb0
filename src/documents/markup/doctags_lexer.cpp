#include "documents/markup/doctags_lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "documents/markup/text.h"

namespace fovea::documents::markup {
namespace {

constexpr int kPageUnits = 500;
constexpr std::size_t kLongestTag = 48;

constexpr TagMeaning kMeanings[] = {
    {"text", TagRole::block},
    {"paragraph", TagRole::block},
    {"reference", TagRole::block},
    {"references", TagRole::block},
    {"key_", TagRole::block},
    {"value_", TagRole::block},
    {"title", TagRole::block, BlockKind::title},
    {"section_header_level_", TagRole::block, BlockKind::heading},
    {"footnote", TagRole::block, BlockKind::footnote},
    {"page_header", TagRole::block, BlockKind::page_header},
    {"page_footer", TagRole::block, BlockKind::page_footer},
    {"list_item", TagRole::block, BlockKind::list_item},
    {"checkbox_selected", TagRole::block, BlockKind::checkbox},
    {"checkbox_unselected", TagRole::block, BlockKind::checkbox},
    {"code", TagRole::block, BlockKind::code},
    {"smiles", TagRole::block, BlockKind::code},
    {"formula", TagRole::block, BlockKind::formula},
    {"caption", TagRole::block, BlockKind::caption},
    {"otsl", TagRole::owner, BlockKind::table},
    {"document_index", TagRole::owner, BlockKind::table},
    {"picture", TagRole::owner, BlockKind::picture},
    {"chart", TagRole::owner, BlockKind::picture},
    {"unordered_list", TagRole::bullets},
    {"ordered_list", TagRole::numbers},
    {.name = "fcel", .role = TagRole::cell},
    {.name = "ecel", .role = TagRole::cell},
    {.name = "ched", .role = TagRole::cell, .slot = Otsl::CellRole::header},
    {.name = "rhed", .role = TagRole::cell, .slot = Otsl::CellRole::header},
    {.name = "srow", .role = TagRole::cell, .slot = Otsl::CellRole::header},
    {.name = "lcel", .role = TagRole::cell, .slot = Otsl::CellRole::joins_left},
    {.name = "ucel", .role = TagRole::cell, .slot = Otsl::CellRole::joins_up},
    {.name = "xcel", .role = TagRole::cell, .slot = Otsl::CellRole::joins_up},
    {"nl", TagRole::row_end},
    {"doctag", TagRole::group},
    {"form", TagRole::group},
    {"key_value_region", TagRole::group},
    {"group", TagRole::group},
    {"inline", TagRole::group},
    {"page_break", TagRole::group},
    {"link_", TagRole::unknown},
};

constexpr std::string_view kAlsoHtml[] = {"title", "code", "caption", "picture", "form"};

/// From the "<" that `text` starts with to the next ">", or empty.
std::string_view bracketed(std::string_view text) {
  if (!text.starts_with('<')) return {};
  const std::size_t end = text.substr(0, kLongestTag).find_first_of("<> \n", 1);
  return char_at(text, end) == '>' ? text.substr(0, end + 1) : std::string_view();
}

bool is_name(std::string_view name) {
  const auto fits = [](char c) { return is_alphanumeric(c) || is_among(c, "_-|"); };
  return !name.empty() && std::ranges::all_of(name, fits);
}

/// Takes every <PREFIX_N> off the front of `text`, and what a cut answer has of one.
void take_coordinates(std::string_view& text, std::string_view prefix, std::vector<float>& coordinates) {
  while (text.starts_with(prefix)) {
    const bool is_negative = char_at(text, prefix.size()) == '-';
    const std::size_t start = prefix.size() + (is_negative ? 1 : 0);
    const std::size_t end = skip(text, start, is_digit);
    if (end == text.size()) text.remove_prefix(end);
    if (char_at(text, end) != '>') return;
    const int units = is_negative ? 0 : number_up_to(text.substr(start, end - start), kPageUnits);
    coordinates.push_back(static_cast<float>(units) / kPageUnits);
    text.remove_prefix(end + 1);
  }
  if (prefix.starts_with(text)) text.remove_prefix(text.size());
}

}  // namespace

DocTagsLexer::DocTagsLexer(const AnswerText& answer, const HasToken& has_token)
    : answer_(answer), has_token_(has_token), rest_(answer.text()) {
  DocTag unwritten;  // an answer about one element may start at its box
  read_locations(unwritten);
}

DocTagsLexer::Lexeme DocTagsLexer::next() {
  const std::size_t first_word = skip(rest_, 0, is_space);
  for (std::size_t at = rest_.find('<'); at != kNowhere; at = rest_.find('<', at + 1)) {
    Lexeme step = {rest_.substr(0, at), tag_at(at)};
    if (step.tag) {
      rest_.remove_prefix(at + step.tag->source.size());
      if (step.tag->closes) return step;
      read_locations(*step.tag);
      read_label(*step.tag);
      return step;
    }
    if (is_cut_tag(at, at > first_word)) rest_ = step.text;
  }
  return {std::exchange(rest_, {})};
}

std::optional<DocTag> DocTagsLexer::tag_at(std::size_t at) const {
  DocTag tag = {.source = bracketed(rest_.substr(at))};
  if (tag.source.empty()) return std::nullopt;
  tag.closes = tag.source[1] == '/';
  std::string_view name = tag.source.substr(tag.closes ? 2 : 1);
  name.remove_suffix(1);
  if (!is_name(name)) return std::nullopt;

  const std::string_view stem = name.substr(0, name.find_last_not_of(kDigits) + 1);
  const bool is_numbered = stem.ends_with('_') && stem != name;
  const auto* const known = std::ranges::find(kMeanings, is_numbered ? stem : name, &TagMeaning::name);
  const bool is_token = answer_.is_one_token(tag.source);
  if (known == std::end(kMeanings)) return is_token ? std::optional(tag) : std::nullopt;
  if (!is_token && has_token_(tag.source)) return std::nullopt;

  tag.meaning = *known;
  tag.number = number_up_to(name.substr(stem.size()), kPageUnits);
  tag.may_be_text = !is_token || std::ranges::count(kAlsoHtml, name) > 0;
  return tag;
}

bool DocTagsLexer::is_cut_tag(std::size_t at, bool follows_text) const {
  const std::string_view tail = rest_.substr(at);
  const bool closes = tail.starts_with("</");
  if (tail.size() > kLongestTag || (follows_text && !closes)) return false;
  const std::string_view start = tail.substr(0, tail.find_last_not_of(kDigits) + 1);
  return std::ranges::any_of(kMeanings, [&](const TagMeaning& meaning) {
    const std::string whole = fmt::format("{}{}>", closes ? "</" : "<", meaning.name);
    return whole.starts_with(start) && (start == tail || start.ends_with('_')) && !has_token_(whole);
  });
}

void DocTagsLexer::read_locations(DocTag& tag) {
  std::vector<float> sides;
  std::vector<float> xy;
  for (std::size_t before = 0; before != rest_.size();) {
    before = rest_.size();
    take_coordinates(rest_, "<loc_", sides);
    take_coordinates(rest_, "<rec_", xy);
  }
  if (xy.size() >= 8) {
    tag.corners = Corners{{{xy[0], xy[1]}, {xy[2], xy[3]}, {xy[4], xy[5]}, {xy[6], xy[7]}}};
    const auto [left, right] = std::minmax({xy[0], xy[2], xy[4], xy[6]});
    const auto [top, bottom] = std::minmax({xy[1], xy[3], xy[5], xy[7]});
    tag.box = Box{{left, top}, {right, bottom}};
  } else if (sides.size() >= 4) {
    const auto [left, right] = std::minmax(sides[0], sides[2]);
    const auto [top, bottom] = std::minmax(sides[1], sides[3]);
    tag.box = Box{{left, top}, {right, bottom}};
  }
}

void DocTagsLexer::read_label(DocTag& tag) {
  const bool is_language = tag.meaning.kind == BlockKind::code && rest_.starts_with("<_");
  const bool is_class = tag.meaning.kind == BlockKind::picture && tag.box && rest_.starts_with('<') &&
                        is_letter(char_at(rest_, 1));
  if (!is_language && !is_class) return;
  const bool is_cut = rest_.size() < kLongestTag && rest_.find_first_of("<> \n", 1) == kNowhere;
  if (is_cut) rest_ = {};

  const std::string_view source = bracketed(rest_);
  const std::size_t bracket = is_language ? 2 : 1;
  if (source.size() <= 2 * bracket || (is_language && !source.ends_with("_>"))) return;
  if (const std::optional<DocTag> other = tag_at(0); other && other->meaning.role != TagRole::unknown) return;
  tag.label = source.substr(bracket, source.size() - 2 * bracket);
  rest_.remove_prefix(source.size());
}

}  // namespace fovea::documents::markup
