#include "documents/scan/steps.h"

#include <algorithm>
#include <cmath>

#include "documents/scan/rows.h"

namespace fovea::documents {
namespace {

/// Wide enough for a space in a typewriter's font, and too narrow to join columns.
constexpr RowGap kGapBetweenWords{.heights = 1.3f};

Box in_fractions(const Rect& rect, Size page) {
  const auto width = static_cast<float>(page.width), height = static_cast<float>(page.height);
  return {{rect.x / width, rect.y / height}, {right_of(rect) / width, bottom_of(rect) / height}};
}

Rect in_pixels(const Box& box, Size page) {
  const auto at = [](float fraction, int length) { return static_cast<int>(std::lround(fraction * length)); };
  const int x = at(box.top_left.x, page.width), y = at(box.top_left.y, page.height);
  return {x, y, at(box.bottom_right.x, page.width) - x, at(box.bottom_right.y, page.height) - y};
}

/// A model's boxes are only so accurate, so it is a mark's middle that counts.
bool covers_mark(const Box& box, const Box& mark) {
  constexpr float kSlack = 1.0f / 250;
  const float x = (mark.top_left.x + mark.bottom_right.x) / 2,
              y = (mark.top_left.y + mark.bottom_right.y) / 2;
  return x >= box.top_left.x - kSlack && x <= box.bottom_right.x + kSlack && y >= box.top_left.y - kSlack &&
         y <= box.bottom_right.y + kSlack;
}

/// What is left of a border, or of a rule that was too short or too crooked to be taken out.
bool is_stray_line(const Rect& rect, Size page) {
  const bool is_at_edge =
      rect.x <= 1 || rect.y <= 1 || right_of(rect) >= page.width - 1 || bottom_of(rect) >= page.height - 1;
  return (rect.height < 7 && rect.width > 3 * rect.height) || rect.height > 12 * rect.width ||
         rect.width > 30 * rect.height || (is_at_edge && longer_side(rect) > 200);
}

/// Long, level and made of many letters.
bool is_line_of_prose(const RectRow& letters) {
  return letters.parts.size() >= 12 && letters.bounds.height >= 7 &&
         letters.bounds.width >= 12 * letters.bounds.height;
}

}  // namespace

Ink gather_ink(std::vector<Rect> parts, Size page) {
  std::erase_if(parts, [&](const Rect& part) { return longer_side(part) < 5 || is_stray_line(part, page); });
  Ink ink{.aspect = static_cast<float>(page.width) / static_cast<float>(page.height)};
  ink.prose_lines =
      static_cast<int>(std::ranges::count_if(find_rows(parts, kGapBetweenWords), is_line_of_prose));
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
