#include "documents/layer/headings.h"

#include "documents/markup/text.h"
#include "documents/markup/typography.h"
#include "documents/tidy/letters.h"

namespace fovea::documents::layer {
namespace {

constexpr float kLarger = 1.12F, kMuchLarger = 1.35F;

/// Whether it could be a heading by its wording: a few words, and no sentence, amount or address.
bool reads_as_heading(const std::string& text, int words, bool is_large) {
  constexpr int kMostWords = 16;
  using namespace letters;
  const char32_t first = first_of(text), last = last_of(text);
  const int letters = count_in(text, is_letter) + count_in(text, is_unspaced);
  if (words > (is_large ? 2 : 1) * kMostWords || letters < 3 || markup::contains(text, "@")) return false;
  if (is_one_of(last, U",;，") || (is_one_of(last, U".。") && words > 5)) return false;
  return is_large || (!is_lower(first) && first != '(' && count_in(text, is_digit) < letters);
}

bool is_bold(const Line& line) {
  return line.share(&Word::is_bold) > 0.85F;
}

}  // namespace

float text_size_of(std::span<const Region> regions, const Sheet& sheet) {
  constexpr std::size_t kFewestLines = 4;
  std::vector<float> sizes;
  for (const Region& region : regions) {
    if (region.kind != Region::Kind::flow) continue;
    for (const Line& line : lines_of(region.words)) sizes.push_back(line.size);
  }
  return sizes.size() < kFewestLines ? sheet.body.size : std::max(sheet.body.size, quantile(sizes, 0.4F));
}

int heading_level(std::span<const Paragraph> column, std::size_t index, float text_size, const Sheet& sheet) {
  const Paragraph& paragraph = column[index];
  const std::vector<Line>& lines = paragraph.lines;
  if ((paragraph.kind != BlockKind::text && paragraph.kind != BlockKind::list_item) || lines.size() > 4)
    return 0;
  std::string text;
  for (const Line& line : lines) text += (text.empty() ? "" : " ") + string_of(line, sheet);
  const Line all = line_of(paragraph.words());
  const bool is_in_capitals =
      letters::count_in(text, letters::is_upper) > 4 && letters::count_in(text, letters::is_lower) == 0;
  const float size = is_in_capitals ? std::ranges::max(all.words, {}, &Word::size)->size : all.size,
              scale = size / text_size;
  const char32_t first = letters::first_of(text);
  const bool has_bullet =
      paragraph.kind == BlockKind::list_item && !letters::is_digit(first) && !letters::is_letter(first);
  const bool is_address = scale < 2 && letters::count_in(text, letters::is_digit) > 4;
  if (has_bullet || scale < 0.85F || (lines.size() > 2 && (scale < kMuchLarger || is_address)) ||
      !reads_as_heading(text, count_words(all.words), scale > kMuchLarger) ||
      phrases_of(lines.front(), sheet, 3).size() > 1) {
    return 0;
  }
  // It must differ from the text under it too.
  const Line* next = index + 1 < column.size() ? &column[index + 1].lines.front() : nullptr;
  const std::optional<int> depth = markup::numbering_depth(text);
  const bool is_larger = scale > kLarger && (depth || lines.size() == 1) &&
                         (next == nullptr || size > 1.05F * next->size) &&
                         (is_bold(all) || !markup::contains(text, ": "));
  const bool is_bolder = is_bold(all) && !sheet.body.is_bold;
  const bool heads_prose = lines.size() == 1 && next != nullptr && count_words(next->words) > 5 &&
                           next->area.width() > lines.front().area.width();
  const bool is_set_apart =
      heads_prose &&
      ((is_in_capitals && !sheet.body.is_monospaced) ||
       ((depth || paragraph.kind == BlockKind::list_item) && all.share(&Word::is_italic) > 0.6F));
  if (scale <= kMuchLarger && !is_larger && !is_bolder && !is_set_apart) return 0;
  return std::min(depth.value_or(scale > kMuchLarger ? 1 : scale > kLarger ? 2 : 3), kDeepestLevel);
}

}  // namespace fovea::documents::layer
