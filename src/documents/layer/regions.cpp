#include "documents/layer/regions.h"

#include <iterator>

#include "documents/markup/text.h"
#include "documents/tidy/letters.h"

namespace fovea::documents::layer {

Words take_words(Words& words, const Area& area) {
  const auto inside = std::stable_partition(
      words.begin(), words.end(), [&](const Word* word) { return !area.holds_middle_of(word->area); });
  Words taken(inside, words.end());
  words.erase(inside, words.end());
  return taken;
}

bool is_caption(const Line& line, const Sheet& sheet) {
  constexpr std::string_view kNames[] = {
      "figure",  "figura",  "fig",       "table", "tableau", "tabelle", "tabella", "tabla",  "tabela",
      "tabel",   "tab",     "abbildung", "abb",   "chart",   "exhibit", "listing", "scheme", "Рис",
      "Рисунок", "Таблица", "表",        "图",    "図",      "圖",      "표",      "그림"};
  const std::string text = string_of(line, sheet);
  const std::size_t name_end = skip_forward(text, 0, letters::is_letter);
  if (std::ranges::count(kNames, lower_case(text.substr(0, name_end))) == 0) return false;
  const std::size_t start = markup::skip(text, name_end, [](char c) { return c == '.' || c == ' '; });
  const std::size_t end =
      markup::skip(text, start, [](char c) { return markup::is_alphanumeric(c) || c == '.' || c == '-'; });
  const std::string_view number = std::string_view(text).substr(start, end - start);
  const bool is_number = number.find_first_of(markup::kDigits) != markup::kNowhere ||
                         (!number.empty() && number.find_first_not_of("IVX.") == markup::kNowhere);
  if (text.starts_with("TABLE. ") || text.starts_with("FIGURE. ")) return true;
  // "Table 2 compares" starts a sentence.
  const char32_t next = letters::first_of(trimmed(std::string_view(text).substr(end)));
  return is_number && (!letters::is_lower(next) || number.ends_with('.')) &&
         !letters::is_one_of(next, U",);");
}

std::vector<Region> regions_of(const Sheet& sheet, std::string_view earlier_text) {
  Words words = all_words(sheet);
  std::vector<Region> known = take_ruled_tables(words, sheet);
  std::ranges::move(take_figures(words, known, sheet), std::back_inserter(known));

  const auto turned =
      std::stable_partition(words.begin(), words.end(), [](const Word* word) { return !word->is_sideways; });
  Words sideways(turned, words.end());
  words.erase(turned, words.end());

  std::vector<Region> regions = take_margins(words, sheet, earlier_text);
  const auto footers = std::ranges::find(regions, Region::Kind::footer, &Region::kind);
  std::vector<Region> body = in_reading_order(words, std::move(known), sheet);
  for (const Word* line : sideways) {
    if (body.empty() || body.back().kind != Region::Kind::sideways ||
        !body.back().area.grown(line->size).touches(line->area))
      body.push_back({.kind = Region::Kind::sideways});
    body.back().words.push_back(line);
    body.back().area.add(line->area);
  }
  regions.insert(footers, std::make_move_iterator(body.begin()), std::make_move_iterator(body.end()));
  return regions;
}

}  // namespace fovea::documents::layer
