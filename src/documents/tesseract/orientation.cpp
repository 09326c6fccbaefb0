#include "documents/tesseract/orientation.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "documents/concerns.h"
#include "documents/scan/boxes.h"
#include "documents/scan/paper.h"
#include "documents/tesseract/clean_page.h"

namespace fovea::documents {
namespace {

/// The bytes of the words in a sample of a page's lines.
struct Legibility {
  int sure = 0;
  int all = 0;

  bool may_be_text() const { return sure >= 12 && 4 * sure >= all; }
  bool is_text() const { return sure >= 12 && 2 * sure >= all; }
  bool is_plainly_text() const { return sure >= 80 && 4 * sure >= 3 * all; }
};

/// Reads the start of the longest lines, as they lie or upside down.
Legibility legibility_of(const Bitmap& page, const Ink& ink, bool is_upside_down, Tesseract& tesseract) {
  constexpr std::size_t kLines = 8, kShortestWord = 3;
  constexpr float kLongestSample = 20, kSure = 0.75F;
  Legibility found;
  for (Box line : std::span(ink.phrases).first(std::min(kLines, ink.phrases.size()))) {
    line.bottom_right.x =
        std::min(line.bottom_right.x, line.top_left.x + kLongestSample * height_of(line) / ink.aspect);
    const Bitmap sample = line_picture(page, line).grey;
    if (is_upside_down) pixRotate180(sample, sample);
    for (const TesseractLine& read : tesseract.read(sample, Tesseract::Layout::line)) {
      for (const TesseractWord& word : read.words) {
        std::size_t size = 0;
        for (const std::string& part : words_of(word.text)) size += part.size();
        found.all += static_cast<int>(size);
        if (size >= kShortestWord && word.confidence >= kSure) found.sure += static_cast<int>(size);
      }
    }
    if (found.is_plainly_text()) break;
  }
  return found;
}

bool has_lines_to_read(const Scan& scan) {
  return !scan.ink.phrases.empty() || !scan.sideways_ink.phrases.empty();
}

Bitmap clean_page_either_way(const Scan& scan) {
  const Size size = scan.pixels.size;
  return clean_page(scan.pixels, std::max(scan.ink.letter_height * static_cast<float>(size.height),
                                          scan.sideways_ink.letter_height * static_cast<float>(size.width)));
}

/// In each of the four turns, until one is plain.
std::array<Legibility, 4> legibilities(const Scan& scan, const Bitmap& page, Tesseract& tesseract) {
  std::array<Legibility, 4> turns;
  for (const int quarters : {0, 2, 1, 3}) {
    turns[quarters] = quarters % 2 == 0 ? legibility_of(page, scan.ink, quarters == 2, tesseract)
                                        : legibility_of(Bitmap(pixRotate90(page, 1)), scan.sideways_ink,
                                                        quarters == 3, tesseract);
    if (turns[quarters].is_plainly_text()) break;
  }
  return turns;
}

/// The turn in which Tesseract reads most, in quarters. Another than 0 must win clearly, since digits and
/// some letters can be read upside down.
int likeliest_turn(const std::array<Legibility, 4>& turns) {
  const auto best = std::ranges::max_element(turns, {}, &Legibility::sure);
  return 2 * best->sure < 3 * turns[0].sure ? 0 : static_cast<int>(best - turns.begin());
}

/// A bright panel on a slide, or the lit part of a page, has text around it.
bool has_text_around(const RgbImage& photo, const Paper& paper, Tesseract& tesseract) {
  constexpr int kShortWord = 4;
  const Scan around = straightened_scan(surroundings(photo, paper));
  return has_lines_to_read(around) &&
         std::ranges::any_of(legibilities(around, clean_page_either_way(around), tesseract),
                             [](const Legibility& turn) { return turn.sure >= kShortWord; });
}

}  // namespace

UprightPage set_upright(RgbImage page, std::optional<int> turn, Tesseract& tesseract,
                        const std::stop_token& stop) {
  constexpr std::size_t kFewestPhrases = 4;
  UprightPage upright;
  if (const std::optional<Paper> paper = find_paper(page);
      paper && !has_text_around(page, *paper, tesseract)) {
    // What has no lines of text is no paper, but something bright in a picture.
    if (Scan scan = straightened_scan(flattened(page, *paper));
        std::max(scan.ink.phrases.size(), scan.sideways_ink.phrases.size()) >= kFewestPhrases) {
      scan.to_original = Projection(Projection(paper->frame)(scan.to_original(corners_of(kWholePage))));
      upright = {std::move(scan), paper->outline};
    }
  }
  Scan& scan = upright.scan;
  if (!upright.paper) scan = straightened_scan(std::move(page));
  if (has_lines_to_read(scan)) {
    const Bitmap clean = clean_page_either_way(scan);
    const std::array<Legibility, 4> turns = legibilities(scan, clean, tesseract);
    const int quarters = likeliest_turn(turns);
    const Legibility& best = turns[quarters];
    const ScriptGuess guess = best.is_text() ? ScriptGuess() : guess_script(clean, stop);
    if (!language_of_script(guess.script).empty()) upright.foreign_script = guess.script;
    if (!turn) turn = guess.turn.value_or(best.may_be_text() ? 90 * quarters : 0);
  }
  scan = turned(std::move(scan), turn.value_or(0));
  return upright;
}

}  // namespace fovea::documents
