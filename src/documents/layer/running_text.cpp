// Headers and footers.

#include "documents/layer/regions.h"
#include "documents/markup/text.h"
#include "documents/tidy/letters.h"

namespace fovea::documents::layer {
namespace {

constexpr std::size_t kMostMarginLines = 3, kLongestPageNumber = 4;

struct Wording {
  std::string letters;
  std::vector<std::string_view> numbers;
};

Wording wording_of(std::string_view text) {
  Wording wording;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t letters_end = skip_forward(text, at, letters::is_letter),
                      end = skip_forward(text, letters_end, letters::is_digit);
    wording.letters += text.substr(at, letters_end - at);
    if (end > letters_end) wording.numbers.push_back(text.substr(letters_end, end - letters_end));
    at = end > at ? end : at + character_at(text, at).size;
  }
  return wording;
}

/// Such as "7", "- 7 -", "vii" or "Page 7 of 9".
bool is_page_number(const std::string& text) {
  constexpr std::string_view kWords[] = {"",         "page",    "pageof", "of",     "p",   "seite",
                                         "seitevon", "pagesur", "pagina", "página", "第页"};
  const auto [letters, numbers] = wording_of(text);
  if (numbers.empty())
    return !letters.empty() && letters.size() == text.size() && letters.size() <= 5 &&
           letters.find_first_not_of("ivxl") == markup::kNowhere;
  return numbers.size() <= 2 && numbers[0].size() <= kLongestPageNumber &&
         text.find_first_of(",$%()") == markup::kNowhere &&
         std::ranges::count(kWords, lower_case(letters)) > 0;
}

/// Whether a number in the text may count the pages, as in "Report | 7" or "Report, page 7". One after a
/// label, as in "Invoice 101", may rise by one from page to page too.
bool may_count_pages(std::string_view text, std::string_view number) {
  const std::string_view before = text.substr(0, number.data() - text.data()), lead = trimmed(before);
  const std::string label(lead.substr(lead.find_last_of(' ') + 1));
  const bool is_set_off = before.ends_with(' ') && count_characters(label) == 1 &&
                          letters::is_one_of(letters::first_of(label), U"|-–—·•/");
  return is_page_number(std::string(text)) ||
         (number.size() <= 3 &&
          (label.empty() || is_set_off ||
           (letters::is_letter(letters::first_of(label)) && is_page_number(label + '1'))));
}

/// Whether a line that ends in a number goes on from another such line, as the rows of a table do.
bool is_further_row(const Line& line, const Line& inner, const Sheet& sheet) {
  const auto ends_in_number = [&](const Line& row) {
    const std::vector<Line> phrases = phrases_of(row, sheet, 1.5F);
    return phrases.size() > 1 && is_page_number(string_of(phrases.back(), sheet));
  };
  return !inner.words.empty() && -line.area.shared_height(inner.area) < 2 * line.size &&
         ends_in_number(line) && ends_in_number(inner);
}

/// `lines` run inward from the page's edge. Returns how many of them are a header or a footer.
std::size_t count_margin_lines(const std::vector<const Line*>& lines, bool is_top, const Sheet& sheet,
                               std::string_view earlier_text) {
  const float page = std::min(sheet.height, 1.5F * sheet.width);
  std::size_t count = 0;
  bool has_sign = false;
  for (std::size_t i = 0; i + 1 < lines.size() && i < kMostMarginLines; ++i) {
    const Line& line = *lines[i];
    const float depth = (is_top ? line.area.bottom : sheet.height - line.area.top) / page;
    const std::vector<Line> phrases = phrases_of(line, sheet, 1.5F);
    const auto is_number = [&](const Line& phrase) { return is_page_number(string_of(phrase, sheet)); };
    const bool has_number = phrases.size() <= 3 && (is_number(phrases.front()) || is_number(phrases.back()));
    if (depth > (has_number && phrases.size() == 1 ? 0.2F : 0.15F) || line.size > 1.25F * sheet.body.size ||
        is_caption(line, sheet) || is_further_row(line, *lines[i + 1], sheet))
      break;
    const auto recurs = [&](const Line& phrase) {
      return is_repeated(string_of(phrase, sheet), earlier_text);
    };
    has_sign = has_sign || has_number || std::ranges::all_of(phrases, recurs) ||
               (depth < 0.07F && line.size <= sheet.body.size);
    // Each stretch between two gaps needs a sign of its own.
    if (-line.area.shared_height(lines[i + 1]->area) < 0.9F * line.size) continue;
    if (!std::exchange(has_sign, false)) break;
    count = i + 1;
    if (has_number) break;
  }
  return count;
}

}  // namespace

bool is_repeated(std::string_view text, std::string_view earlier_text) {
  const Wording own = wording_of(text);
  while (!earlier_text.empty()) {
    const std::string_view line = markup::take_line(earlier_text);
    const Wording other = wording_of(line);
    // A bare number needs a line that starts or ends with its forerunner.
    const bool has_letters =
        own.letters.empty()
            ? !other.numbers.empty() &&
                  (markup::is_digit(line.front()) || markup::is_digit(line.back()) || other.letters.empty())
            : markup::contains(other.letters, own.letters) && other.letters.size() <= 3 * own.letters.size();
    const auto is_known = [&](std::string_view number) {
      return std::ranges::any_of(other.numbers, [&](std::string_view earlier) {
        const int step = markup::number_up_to(number, 1000) - markup::number_up_to(earlier, 1000);
        return earlier == number || ((step == 1 || step == 2) && may_count_pages(text, number));
      });
    };
    if (has_letters && std::ranges::all_of(own.numbers, is_known)) return true;
  }
  return false;
}

std::vector<Region> take_margins(Words& words, const Sheet& sheet, std::string_view earlier_text) {
  const std::vector<Line> lines = lines_of(std::exchange(words, {}));
  std::vector<const Line*> inward;
  for (const Line& line : lines) inward.push_back(&line);
  // A page whose other words are all in tables or figures has nothing further inward.
  const Line middle{.area = {0, sheet.height / 2, sheet.width, sheet.height / 2}};
  inward.push_back(&middle);
  const std::size_t headers = count_margin_lines(inward, true, sheet, earlier_text);
  inward.erase(inward.begin(), inward.begin() + static_cast<std::ptrdiff_t>(headers));
  std::reverse(inward.begin(), inward.end() - 1);
  const std::size_t footers = count_margin_lines(inward, false, sheet, earlier_text);

  std::vector<Region> regions;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (i >= headers && i + footers < lines.size()) {
      words.insert(words.end(), lines[i].words.begin(), lines[i].words.end());
      continue;
    }
    for (const Line& phrase : phrases_of(lines[i], sheet, 1.5F))
      regions.push_back(
          {i < headers ? Region::Kind::header : Region::Kind::footer, phrase.words, phrase.area});
  }
  return regions;
}

}  // namespace fovea::documents::layer
