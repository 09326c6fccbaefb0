#include "documents/scan/steps.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>

#include "documents/scan/rows.h"

namespace fovea::documents {
namespace {

struct SkewEstimate {
  float degrees = 0;
  float score = 0;        ///< how sharply rows of ink and of paper alternate at that angle
  float level_score = 0;  ///< the same as the page is
  float confidence = 0;   ///< the best score over the worst, or 0 if there is too little ink
};

SkewEstimate estimate_skew(const Bitmap& mask) {
  constexpr float kWidestSweep = 17, kSweepStep = 0.5f, kPrecision = 0.02f;
  SkewEstimate estimate;
  pixFindSkewSweepAndSearchScorePivot(mask, &estimate.degrees, &estimate.confidence, &estimate.score, 2, 1, 0,
                                      kWidestSweep, kSweepStep, kPrecision, L_SHEAR_ABOUT_CENTER);
  pixFindDifferentialSquareSum(mask, &estimate.level_score);
  return estimate;
}

bool touches_edge(const Rect& rect, Size page) {
  return rect.x == 0 || rect.y == 0 || right_of(rect) == page.width || bottom_of(rect) == page.height;
}

bool is_letter_sized(const Rect& rect) {
  return longer_side(rect) >= 7 && shorter_side(rect) >= 2 && shorter_side(rect) <= 150;
}

/// The length of all level words.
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

}  // namespace

float find_skew(const Bitmap& mask) {
  constexpr float kLeastSkew = 0.3f, kLeastConfidence = 1.5f;
  // A scanner's border lies straight however the paper does.
  const Bitmap half(pixRemoveBorderConnComps(Bitmap(pixReduceRankBinary2(mask, 1, nullptr)), 8));
  const SkewEstimate level = estimate_skew(half), sideways = estimate_skew(Bitmap(pixRotate90(half, 1)));
  const SkewEstimate& best = level.score >= sideways.score ? level : sideways;
  if (best.confidence < kLeastConfidence) return 0;
  const bool is_sure = best.score > 1.15f * std::max(level.level_score, sideways.level_score);
  return is_sure && std::abs(best.degrees) >= kLeastSkew ? best.degrees : 0;
}

bool has_lines_of_text(const std::vector<Rect>& parts, Size page) {
  std::vector<Rect> letters = parts;
  std::erase_if(letters, [](const Rect& part) { return !is_letter_sized(part); });
  if (letters.empty()) return false;
  // About a letter's width, or a word's height where letters run together.
  const auto usual = letters.begin() + std::ssize(letters) * 2 / 3;
  std::ranges::nth_element(letters, usual, {}, shorter_side);
  const int thickness = shorter_side(*usual);
  return std::max(length_of_words(parts, thickness), length_of_words(turned(parts, page, 90), thickness)) >=
         std::max(15, static_cast<int>(letters.size()) / 4) * thickness;
}

Bitmap straightened_mask(const Bitmap& mask, std::span<const Rect> parts, float skew) {
  constexpr float kClearance = 8;
  const Size size = mask.size();
  const float angle = skew * std::numbers::pi_v<float> / 180, cosine = std::cos(angle),
              sine = std::sin(angle);
  const float middle_x = size.width / 2.0f, middle_y = size.height / 2.0f;
  float growth = 1;
  for (const Rect& part : parts) {
    const bool is_border = touches_edge(part, size) && longer_side(part) > 200;
    if (is_border || longer_side(part) < 5) continue;
    for (const float x : {part.x - middle_x, right_of(part) - middle_x}) {
      for (const float y : {part.y - middle_y, bottom_of(part) - middle_y}) {
        growth = std::max({growth, (std::abs(x * cosine - y * sine) + kClearance) / middle_x,
                           (std::abs(x * sine + y * cosine) + kClearance) / middle_y});
      }
    }
  }
  const int more_x = static_cast<int>(std::ceil((growth - 1) * middle_x));
  const int more_y = static_cast<int>(std::ceil((growth - 1) * middle_y));
  const Bitmap padded(pixAddBorderGeneral(mask, more_x, more_x, more_y, more_y, 0));
  return Bitmap(pixRotateBySampling(padded, size.width / 2 + more_x, size.height / 2 + more_y, angle,
                                    L_BRING_IN_WHITE));
}

}  // namespace fovea::documents
