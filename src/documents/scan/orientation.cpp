#include "documents/scan/steps.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "documents/scan/rows.h"

namespace fovea::documents {
namespace {

bool is_letter_sized(const Rect& rect) {
  return longer_side(rect) >= 7 && shorter_side(rect) >= 2 && shorter_side(rect) <= 150;
}

/// About a letter's width, or a word's height where letters run together.
int usual_thickness(std::vector<Rect> letters) {
  const auto usual = letters.begin() + std::ssize(letters) * 2 / 3;
  std::ranges::nth_element(letters, usual, {}, shorter_side);
  return shorter_side(*usual);
}

/// The length of all level words. Letters lie closer together than lines do, so it is small on the wrong
/// axis.
int length_of_words(std::vector<Rect> parts, int thickness) {
  // Dots stay, since they hold a decimal number together.
  std::erase_if(parts, [](const Rect& part) { return longer_side(part) < 3 || shorter_side(part) > 150; });
  int length = 0;
  for (const RectRow& row : find_rows(std::move(parts), {.pixels = thickness * 3 / 5})) {
    const Rect& word = row.bounds;
    if (2 * word.width >= 5 * word.height && 3 * word.height >= 2 * thickness &&
        word.height <= 5 * thickness) {
      length += word.width;
    }
  }
  return length;
}

struct UprightVotes {
  int up = 0;
  int down = 0;

  /// The z-score of the votes against a fair coin.
  float lead() const { return static_cast<float>((up - down) / std::sqrt(std::max(1, up + down))); }
};

/// Latin letters rise above their neighbours more often than they hang below them.
void vote_by_letters(const Rect& a, const Rect& b, UprightVotes& votes) {
  const auto [lower, taller] = std::minmax(a.height, b.height);
  if (2 * lower < taller) return;
  const int tops = std::abs(a.y - b.y), bottoms = std::abs(bottom_of(a) - bottom_of(b));
  const int level = std::max(1, taller / 12), apart = std::max(3, taller / 5);
  if (bottoms <= level && tops >= apart) ++votes.up;
  if (tops <= level && bottoms >= apart) ++votes.down;
}

/// A word's full stop or comma lies on the line, also in scripts whose letters mostly hang.
void vote_by_stop(const Rect& stop, const Rect& letter, UprightVotes& votes) {
  const bool is_apart = stop.x >= right_of(letter) || right_of(stop) <= letter.x;
  const bool is_small = 5 * stop.height <= 3 * letter.height && 2 * stop.width <= letter.height;
  if (!is_apart || !is_small || 2 * stop.width > 3 * stop.height || stop.width < 2 ||
      !is_letter_sized(letter))
    return;
  // Small letters that hang from the top, as in Hebrew, reach further in than this.
  const int depth = letter.height * 2 / 5;
  if (stop.y >= bottom_of(letter) - depth && bottom_of(stop) >= bottom_of(letter) - 1) ++votes.up;
  if (bottom_of(stop) <= letter.y + depth && stop.y <= letter.y + 1 && stop.x < letter.x) ++votes.down;
}

/// The dot leaders of a table of contents also lie on the baseline.
void vote_by_leaders(const std::vector<Rect>& line, UprightVotes& votes) {
  for (std::size_t i = 2; i < line.size(); ++i) {
    if (is_letter_sized(line[i - 1])) continue;
    if (!is_letter_sized(line[i])) vote_by_stop(line[i - 1], line[i - 2], votes);
    if (!is_letter_sized(line[i - 2])) vote_by_stop(line[i - 1], line[i], votes);
  }
}

struct UprightLeads {
  float letters;
  float stops;
};

UprightLeads upright_leads(const std::vector<Rect>& parts) {
  UprightVotes letters, stops;
  for (const RectRow& row : find_rows(parts, {.heights = 0.5f})) {
    const std::vector<Rect>& word = row.parts;
    for (std::size_t i = 1; i < word.size(); ++i) {
      const Rect &a = word[i - 1], &b = word[i];
      if (is_letter_sized(a) && is_letter_sized(b)) vote_by_letters(a, b, letters);
    }
    if (word.size() < 2) continue;
    vote_by_stop(word.front(), word[1], stops);
    vote_by_stop(word.back(), word[word.size() - 2], stops);
  }
  for (const RectRow& line : find_rows(parts, {.pixels = 24})) vote_by_leaders(line.parts, stops);
  return {letters.lead(), stops.lead()};
}

}  // namespace

TurnGuess guess_turn(const std::vector<Rect>& parts, Size page) {
  std::vector<Rect> letters = parts;
  std::erase_if(letters, [](const Rect& part) { return !is_letter_sized(part); });
  if (letters.empty()) return {};
  const int thickness = usual_thickness(letters);
  const int level = length_of_words(parts, thickness);
  const int sideways = length_of_words(turned(parts, page, 90), thickness);
  const bool has_lines =
      std::max(level, sideways) >= std::max(15, static_cast<int>(letters.size()) / 4) * thickness;
  if (!has_lines) return {};

  const int axis = sideways > 2 * level ? 90 : 0;
  const bool is_axis_certain = axis == 90 || level > 2 * sideways;
  const auto [by_letters, by_stops] = upright_leads(turned(parts, page, axis));
  // Letters alone never decide, since in some scripts they point the other way.
  const bool is_up = (by_letters >= 3.5f && by_stops >= 0.5f) || (by_stops >= 4 && by_letters > -1.5f);
  const bool is_down = (by_letters <= -3.5f && by_stops <= -1.4f) || (by_stops <= -4 && by_letters < 1.5f);
  if (is_axis_certain && (is_up || is_down)) return {is_up ? axis : axis + 180, true, true};
  if (axis == 0) return {0, false, true};
  const float lead = std::abs(by_stops) >= 3 ? by_stops : by_letters + by_stops;
  return {lead < 0 ? 270 : 90, false, true};
}

}  // namespace fovea::documents
