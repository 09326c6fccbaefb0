#include "documents/tidy/tidy.h"

#include <algorithm>
#include <map>
#include <span>

#include "documents/markup/markup.h"
#include "documents/markup/text.h"
#include "documents/scan/boxes.h"
#include "documents/tidy/letters.h"
#include "documents/tidy/line_ends.h"

namespace fovea::documents {
namespace {

bool is_in_same_place(const Box& a, const Box& b) {
  const float shared = overlap(a, b) ? shared_width(a, b) * shared_height(a, b) : 0;
  return a == b || 2 * shared > std::max(area_of(a), area_of(b));
}

/// A page may well say the same thing twice, but not in one place. The text layer repeats nothing.
void drop_repeated_blocks(std::vector<Block>& blocks) {
  std::map<std::string, std::vector<Box>> places;
  std::erase_if(blocks, [&](const Block& block) {
    if (!block.box || block.source == TextSource::text_layer) return false;
    const std::string text = plain_text(block);
    std::vector<Box>& seen = places[text];
    const auto is_copy = [&](const Box& box) {
      return text.empty() ? box == *block.box : is_in_same_place(box, *block.box);
    };
    if (std::ranges::any_of(seen, is_copy)) return true;
    seen.push_back(*block.box);
    return false;
  });
}

/// "-Competence" in a list has a bullet of its own, but "-5" and "-v" are a number and an option.
void drop_own_bullet(Block& item) {
  if (item.kind != BlockKind::list_item || item.source == TextSource::text_layer || item.text.empty()) return;
  std::string& text = item.text.front().text;
  if (item.text.front().style != Span::Style::plain || !letters::is_one_of(letters::first_of(text), U"-–•·"))
    return;
  const std::string_view rest =
      without_leading_space(std::string_view(text).substr(character_at(text, 0).size));
  const std::string_view word = rest.substr(0, skip_forward(rest, 0, letters::is_letter));
  if (count_characters(word) > 2 && !letters::is_lower(letters::first_of(word))) text = std::string(rest);
}

/// A model writes a word that a line's end divides as "igno-rant" or "igno- rant".
class HyphenMender {
 public:
  HyphenMender(const Page& page, const PageVocabulary& vocabulary) : vocabulary_(vocabulary) {
    for (const PlacedWord& word : page.words) placed_.add(word.text);
  }

  void mend(Text& text) const {
    for (Span& span : text) {
      if (span.style != Span::Style::maths && span.style != Span::Style::code) span.text = mended(span.text);
    }
  }

 private:
  std::string mended(std::string_view text) const {
    std::string whole;
    for (std::size_t at = 0; (at = text.find('-')) != markup::kNowhere;) {
      const bool is_spaced = markup::is_space(markup::char_at(text, at + 1)) && at + 1 < text.size();
      const std::size_t first = skip_backward(text, at, letters::is_letter), next = at + (is_spaced ? 2 : 1);
      const std::size_t end = skip_forward(text, next, letters::is_letter);
      const std::string head(text.substr(first, at - first)), tail(text.substr(next, end - next));
      const bool is_compound = whole.ends_with('-') && first == 0;
      whole += text.substr(0, at);
      if (is_compound || !is_divided(head, tail, is_spaced)) whole += text.substr(at, next - at);
      text.remove_prefix(next);
    }
    return whole += text;
  }

  bool is_divided(const std::string& head, const std::string& tail, bool is_spaced) const {
    if (head.empty() || tail.empty()) return false;
    if (is_spaced) {
      Text joined = {{head + '-'}};
      append_line(joined, {{tail}}, vocabulary_);
      return joined.front().text == head + tail;
    }
    if (placed_.has(head + tail) && !placed_.has(head + '-' + tail)) return true;
    return vocabulary_.has(head + tail) && !(vocabulary_.has(head) && vocabulary_.has(tail));
  }

  const PageVocabulary& vocabulary_;
  PageVocabulary placed_;  ///< has the words whole that the second reading saw on two lines
};

/// What may stand between the two halves of a paragraph.
bool is_aside(const Block& block) {
  return is_header_or_footer(block) || block.kind == BlockKind::footnote ||
         block.kind == BlockKind::caption || block.kind == BlockKind::picture ||
         block.kind == BlockKind::table;
}

bool continues_paragraph(const Block& first, std::span<const Block> between, const Block& second) {
  constexpr std::size_t kShortestProse = 24;
  if ((first.kind != BlockKind::text && first.kind != BlockKind::list_item) ||
      second.kind != BlockKind::text || first.source != second.source || !first.box || !second.box) {
    return false;
  }
  const std::string before = markup::joined(first.text), after = markup::joined(second.text);
  if (before.size() < kShortestProse || letters::ends_sentence(before) || markup::contains(before, "\n"))
    return false;
  const Box& above = first.more_boxes.empty() ? *first.box : first.more_boxes.back();
  const Box& below = *second.box;
  if (width_of(below) < 0.04F) return false;  // a line that runs up the margin
  const float middle = middle_of(below).x;
  const bool is_in_next_column =
      (middle > above.bottom_right.x || middle < above.top_left.x) && below.top_left.y < above.bottom_right.y;
  const char32_t end = letters::last_of(before), next = letters::first_of(after);
  if (letters::is_lower(next)) return is_in_next_column || !between.empty();
  // Without a small letter to go by, both must be prose, and the second at a column's top and no figure's
  // note.
  return is_in_next_column &&
         std::ranges::all_of(between, [](const Block& aside) { return aside.kind == BlockKind::footnote; }) &&
         below.top_left.y < above.top_left.y - 0.02F && before.size() > 2 * kShortestProse &&
         letters::ends_sentence(after) && !markup::contains(after, "\n") &&
         (letters::is_letter(end) || letters::is_one_of(end, U",-–，、"));
}

void join_broken_paragraphs(std::vector<Block>& blocks, const PageVocabulary& vocabulary) {
  std::vector<Block> joined;
  std::optional<std::size_t> open;
  for (Block& block : blocks) {
    if (open && continues_paragraph(joined[*open], std::span(joined).subspan(*open + 1), block)) {
      Block& first = joined[*open];
      append_line(first.text, block.text, vocabulary);
      first.more_boxes.push_back(*block.box);
      first.confidence = std::min(first.confidence, block.confidence);
      continue;
    }
    if (!is_aside(block)) open = joined.size();
    joined.push_back(std::move(block));
  }
  blocks = std::move(joined);
}

/// A model often marks no header, or leaves out its first cell. A first row without quantities is one.
void mark_header_row(Block& table) {
  std::vector<Cell>& cells = table.cells;
  if (table.source == TextSource::text_layer || cells.empty() || cells.back().row == 0) return;
  const std::span first_row(cells.begin(),
                            std::ranges::find_if(cells, [](const Cell& cell) { return cell.row > 0; }));
  const auto is_data = [](const Cell& cell) {
    const std::string text = markup::joined(cell.text);
    return is_quantity(text) || text.ends_with(':');
  };
  if (std::ranges::none_of(first_row, &Cell::is_header) && std::ranges::any_of(first_row, is_data)) return;
  for (Cell& cell : first_row) cell.is_header = true;
}

}  // namespace

bool is_quantity(std::string_view text) {
  constexpr int kLongestUnit = 3;
  const int digits = letters::count_in(text, letters::is_digit),
            others = letters::count_in(text, letters::is_letter);
  const bool is_year = (text.starts_with("19") || text.starts_with("20")) &&
                       text.find_first_of(".,%") == markup::kNowhere &&
                       markup::skip(text, 0, markup::is_digit) == 4;
  const bool is_label =
      letters::is_letter(letters::first_of(text)) && text.find_first_of(".,") == markup::kNowhere;
  return digits > 0 && others <= std::min(digits, kLongestUnit) && !is_year && !is_label;
}

void tidy_page(Page& page) {
  drop_repeated_blocks(page.blocks);
  PageVocabulary vocabulary;
  for (const Block& block : page.blocks) vocabulary.add(plain_text(block));
  const HyphenMender mender(page, vocabulary);
  for (Block& block : page.blocks) {
    drop_own_bullet(block);
    mark_header_row(block);
    if (block.source == TextSource::text_layer || block.kind == BlockKind::code) continue;
    mender.mend(block.text);
    for (Cell& cell : block.cells) mender.mend(cell.text);
  }
  join_broken_paragraphs(page.blocks, vocabulary);
}

}  // namespace fovea::documents
