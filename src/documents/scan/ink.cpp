#include "documents/scan/steps.h"

#include <algorithm>
#include <cmath>

#include "documents/scan/boxes.h"
#include "documents/scan/rows.h"

namespace fovea::documents {
namespace {

/// Wide enough for a space in a typewriter's font, and too narrow to join columns.
constexpr RowGap kGapBetweenWords{.heights = 1.3f};

/// A model's boxes are only so accurate, so it is a mark's middle that counts.
bool covers_mark(const Box& box, const Box& mark) {
  constexpr float kSlack = 1.0f / 250;
  return holds(grown(box, kSlack, kSlack), middle_of(mark));
}

/// What is left of a border, or of a rule that was too short or too crooked to be taken out.
bool is_stray_line(const Rect& rect, Size page) {
  const bool is_at_edge =
      rect.x <= 1 || rect.y <= 1 || right_of(rect) >= page.width - 1 || bottom_of(rect) >= page.height - 1;
  return (rect.height < 7 && rect.width > 3 * rect.height) || rect.height > 12 * rect.width ||
         rect.width > 30 * rect.height || (is_at_edge && longer_side(rect) > 200);
}

/// Sets the ink's phrases, and the height of the letters in them.
void find_phrases(const std::vector<Rect>& parts, Size page, Ink& ink) {
  std::vector<RectRow> rows = find_rows(parts, kGapBetweenWords);
  std::erase_if(rows, [](const RectRow& row) {
    return row.parts.size() < 3 || row.bounds.height < 7 || row.bounds.width < 2 * row.bounds.height;
  });
  // A row that strays over several lines is high, and so counts as short.
  std::ranges::stable_sort(rows, std::greater(), [](const RectRow& row) {
    return std::min<std::size_t>(row.parts.size(), 2 * row.bounds.width / row.bounds.height);
  });
  std::vector<int> heights;
  for (const RectRow& row : rows) {
    ink.phrases.push_back(in_fractions(row.bounds, page));
    for (const Rect& part : row.parts) heights.push_back(part.height);
  }
  if (heights.empty()) return;
  const auto median = heights.begin() + std::ssize(heights) / 2;
  std::ranges::nth_element(heights, median);
  ink.letter_height = static_cast<float>(*median) / static_cast<float>(page.height);
}

}  // namespace

Ink gather_ink(std::vector<Rect> parts, Size page) {
  std::erase_if(parts, [&](const Rect& part) { return longer_side(part) < 5 || is_stray_line(part, page); });
  Ink ink{.aspect = static_cast<float>(page.width) / static_cast<float>(page.height)};
  find_phrases(parts, page, ink);
  std::vector<Rect> words;
  for (const RectRow& word : find_rows(std::move(parts), {.heights = 0.35f})) {
    if (word.bounds.height < 7) continue;
    words.push_back(word.bounds);
    ink.marks.push_back(in_fractions(word.bounds, page));
  }
  ink.lines = static_cast<int>(find_rows(std::move(words), kGapBetweenWords).size());
  return ink;
}

std::vector<Box> uncovered_ink(const Ink& ink, std::span<const Box> boxes) {
  // About nine characters: more than a page number, and less than a date.
  constexpr float kShortestRun = 4.5f;
  constexpr int kHeight = 2048;
  const Size page{std::max(1, static_cast<int>(ink.aspect * kHeight)), kHeight};
  std::vector<Rect> missed;
  for (const Box& mark : ink.marks) {
    if (std::ranges::none_of(boxes, [&](const Box& box) { return covers_mark(box, mark); })) {
      missed.push_back(in_pixels(mark, page));
    }
  }
  std::vector<Box> runs;
  for (const RectRow& run : find_rows(std::move(missed), kGapBetweenWords)) {
    const int tallest = std::ranges::max(run.parts, {}, &Rect::height).height;
    if (run.bounds.width >= kShortestRun * tallest) runs.push_back(in_fractions(run.bounds, page));
  }
  std::ranges::stable_sort(runs, {}, [](const Box& run) { return run.top_left.y; });
  return runs;
}

}  // namespace fovea::documents
