#include "documents/tesseract/second_reading.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "documents/scan/boxes.h"
#include "documents/scan/rows.h"
#include "documents/tesseract/clean_page.h"

namespace fovea::documents {
namespace {

using Lines = std::vector<TesseractLine>;

/// A word below this may as well not have been read.
constexpr float kBarelyRead = 0.6F;

bool has_middle_in(const Rect& part, const Rect& whole) {
  const int x = part.x + part.width / 2, y = part.y + part.height / 2;
  return x >= whole.x && x <= right_of(whole) && y >= whole.y && y <= bottom_of(whole);
}

/// Runs of marks of a letter's size that lie in no word that was read well, the longest first.
std::vector<Rect> unread_runs(const Lines& lines, const Ink& ink, Size page) {
  const auto is_read = [&](const Rect& mark) {
    return std::ranges::any_of(lines, [&](const TesseractLine& line) {
      return has_middle_in(mark, line.place) &&
             std::ranges::any_of(line.words, [&](const TesseractWord& word) {
               return word.confidence >= kBarelyRead && word.place.x < right_of(mark) &&
                      mark.x < right_of(word.place);
             });
    });
  };
  std::vector<Rect> marks;
  for (const Box& mark : ink.marks) {
    const float letters = height_of(mark) / ink.letter_height;
    if (letters > 0.6F && letters < 8 && !is_read(in_pixels(mark, page)))
      marks.push_back(in_pixels(mark, page));
  }
  std::vector<Rect> runs;
  for (const RectRow& run : find_rows(std::move(marks), {.heights = 1.3F})) runs.push_back(run.bounds);
  std::ranges::stable_sort(runs, std::greater(), [](const Rect& run) { return 4 * run.width / run.height; });
  return runs;
}

float sure_width(const TesseractWord& word) {
  return word.confidence < kBarelyRead ? 0 : word.confidence * static_cast<float>(word.place.width);
}

/// Puts the words into the line that they continue, or else after the nearest line above or to the left.
void add_line(TesseractLine added, Lines& lines) {
  const Rect place = added.place;
  auto after = lines.begin();
  int nearest = std::numeric_limits<int>::max();
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const Rect& other = line->place;
    const int gap = std::max({0, other.x - right_of(place), place.x - right_of(other)});
    const int middle = place.y + place.height / 2;
    const bool is_level = middle >= other.y && middle <= bottom_of(other);
    if (is_level && gap <= 2 * place.height && !line->words.empty()) {
      std::vector<TesseractWord>& words = line->words;
      const bool runs_left = words.front().place.x > words.back().place.x;
      const auto next = std::ranges::find_if(
          words, [&](const TesseractWord& word) { return (word.place.x > place.x) != runs_left; });
      words.insert(next, added.words.begin(), added.words.end());
      return;
    }
    if (is_level ? other.x > place.x : other.y > place.y) continue;
    const int distance = is_level ? gap / 16 : gap + place.y - other.y;
    if (distance < nearest) std::tie(nearest, after) = std::pair(distance, line + 1);
  }
  lines.insert(after, std::move(added));
}

/// Reads a run of marks alone, and keeps that if it is surer than what lay there.
void read_run(const Rect& run, const Bitmap& page, Tesseract& tesseract, Lines& lines) {
  const LinePicture picture = line_picture(page, in_fractions(run, page.size()));
  Lines read = tesseract.read(picture.grey, Tesseract::Layout::line);
  if (read.empty()) return;
  TesseractLine added{std::move(read.front().words), run};
  float gain = 0;
  for (TesseractWord& word : added.words) {
    word.place = {word.place.x + picture.x, run.y, word.place.width, run.height};
    gain += sure_width(word);
  }
  const auto is_replaced = [&](const TesseractWord& word) { return has_middle_in(word.place, run); };
  for (const TesseractLine& line : lines) {
    for (const TesseractWord& word : line.words) gain -= is_replaced(word) ? sure_width(word) : 0;
  }
  if (gain <= 0) return;
  for (TesseractLine& line : lines) std::erase_if(line.words, is_replaced);
  add_line(std::move(added), lines);
}

}  // namespace

std::vector<SeenWord> second_reading(const Scan& scan, Tesseract& tesseract) {
  constexpr std::size_t kMostRuns = 120;
  if (scan.ink.marks.empty()) return {};
  const Bitmap page =
      clean_page(scan.pixels, scan.ink.letter_height * static_cast<float>(scan.pixels.size.height));
  Lines lines = tesseract.read(page, Tesseract::Layout::page);
  std::vector<Rect> runs = unread_runs(lines, scan.ink, page.size());
  runs.resize(std::min(runs.size(), kMostRuns));
  std::ranges::stable_sort(runs, {}, &Rect::y);
  for (const Rect& run : runs) read_run(run, page, tesseract, lines);

  std::vector<SeenWord> words;
  for (int number = 0, paragraph = 0; TesseractLine & line : lines) {
    paragraph += line.starts_paragraph ? 1 : 0;
    for (TesseractWord& word : line.words) {
      words.push_back({std::move(word.text), in_fractions(word.place, page.size()), word.confidence,
                       word.follows_space, number, paragraph});
    }
    ++number;
  }
  return words;
}

}  // namespace fovea::documents
