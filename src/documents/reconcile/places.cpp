#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "base/utf8.h"
#include "documents/reconcile/steps.h"
#include "documents/scan/boxes.h"

namespace fovea::documents::reconcile {
namespace {

/// One box for each line that the words are on.
std::vector<Box> lines_of(std::span<const SecondWord> words, Run run) {
  std::vector<Box> lines;
  for (int s = run.first; s < run.end; ++s) {
    if (s == run.first || words[s].line != words[s - 1].line) lines.push_back(words[s].box);
    lines.back() = united(lines.back(), words[s].box);
  }
  return lines;
}

/// Where words lie that Tesseract did not see: between their neighbours if those are on one line, or else on
/// the ink of their block that no word has.
std::vector<Box> room_for(const Gap& gap, const Alignment& a, std::vector<Box>& free_marks) {
  if (gap.before != nullptr && gap.after != nullptr) {
    const SecondWord &left = a.second[gap.before->second.end - 1], &right = a.second[gap.after->second.first];
    if (left.line == right.line && left.box.bottom_right.x < right.box.top_left.x)
      return {
          {{left.box.bottom_right.x, left.box.top_left.y}, {right.box.top_left.x, left.box.bottom_right.y}}};
  }
  const Box block = a.blocks[gap.block].box.value_or(kWholePage);
  Box band = block;
  if (gap.before != nullptr) band.top_left.y = a.second[gap.before->second.end - 1].box.top_left.y;
  if (gap.after != nullptr) band.bottom_right.y = a.second[gap.after->second.first].box.bottom_right.y;
  std::vector<Box> lines;
  std::erase_if(free_marks, [&](const Box& mark) {
    if (!holds(band, middle_of(mark))) return false;
    if (lines.empty() || middle_of(mark).y > lines.back().bottom_right.y) lines.push_back(mark);
    lines.back() = united(lines.back(), mark);
    return true;
  });
  if (lines.empty()) lines.push_back(height_of(band) > 0 ? band : block);
  return lines;
}

/// Gives each word a share of the lines' length, by its own.
void spread(const Alignment& a, Run run, const std::vector<Box>& lines, std::vector<PlacedWord>& placed) {
  const auto length_of = [&](int m) { return static_cast<float>(count_characters(a.model[m].text)); };
  float width = 0, letters = -1;
  for (const Box& line : lines) width += width_of(line);
  for (int m = run.first; m < run.end; ++m) letters += length_of(m) + 1;
  const float step = width / letters;
  auto line = lines.begin();
  float offset = 0;
  for (int m = run.first; m < run.end; offset += step * (length_of(m++) + 1)) {
    while (line + 1 != lines.end() && offset + step * length_of(m) / 2 > width_of(*line))
      offset -= width_of(*line++);
    Box box = *line;
    box.top_left.x += std::max(0.0F, offset);
    box.bottom_right.x = std::min(box.bottom_right.x, line->top_left.x + offset + step * length_of(m));
    placed[m] = {std::string(a.model[m].text), corners_of(box)};
  }
}

}  // namespace

std::vector<PlacedWord> placed_words(std::vector<Block> blocks, const Evidence& evidence) {
  const Alignment a = align(blocks, evidence.words);
  std::vector<PlacedWord> placed(a.model.size());
  std::vector<Box> linked;
  for (const Link& link : a.links) {
    const std::vector<Box> lines = lines_of(a.second, link.second);
    spread(a, link.model, lines, placed);
    // Only the second reading shows that a hyphen was at a line's end.
    const SecondWord& seen = a.second[link.second.first];
    std::string& text = placed[link.model.first].text;
    if (seen.second_half && replaced(text, "-", "") == seen.text) text = seen.text;
    linked.insert(linked.end(), lines.begin(), lines.end());
  }
  std::vector<Box> free_marks = marks_outside(evidence.ink, linked);
  std::ranges::stable_sort(free_marks, {}, [](const Box& mark) { return middle_of(mark).y; });
  for (const Gap& gap : gaps_of(a)) {
    if (gap.model.size() > 0)
      spread(a, gap.model,
             gap.second.size() > 0 ? lines_of(a.second, gap.second) : room_for(gap, a, free_marks), placed);
  }
  return placed;
}

}  // namespace fovea::documents::reconcile
