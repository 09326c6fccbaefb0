#include "documents/scan/scan.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "base/error.h"
#include "documents/scan/ink_mask.h"
#include "documents/scan/rows.h"
#include "documents/scan/steps.h"
#include "image/canvas.h"

namespace fovea::documents {
namespace {

struct PageMask {
  Bitmap mask;
  std::vector<Rect> parts;

  explicit PageMask(Bitmap bitmap) : mask(std::move(bitmap)), parts(mask.components()) {}
};

bool is_too_small_to_study(const RgbImage& page) {
  return std::min(page.size.width, page.size.height) < 16;
}

bool is_nearly_flat(const RgbImage& page) {
  for (std::size_t i = 3; i < page.pixels.size(); ++i) {
    if (std::abs(page.pixels[i] - page.pixels[i % 3]) > 24) return false;
  }
  return true;
}

Bitmap mask_of_page(const RgbImage& page) {
  const Bitmap grey = working_grey(page);
  if (has_light_ink(grey)) pixInvert(grey, grey);
  return ink_mask(grey);
}

/// has_light_ink can miss a little faint writing that is lighter than the page.
bool has_light_writing(const RgbImage& page) {
  const Bitmap grey = working_grey(page);
  pixInvert(grey, grey);
  const PageMask found(ink_mask(grey));
  return has_writing(found.mask, found.parts);
}

bool is_blank_page(const RgbImage& page, const PageMask& found) {
  return !has_writing(found.mask, found.parts) && !has_traces_of_text(found.parts, found.mask.size()) &&
         !has_shapes(page) && !has_light_writing(page);
}

/// A long strip would have to grow to many times its size.
bool is_too_steep(float skew, Size page) {
  const auto [shorter, longer] = std::minmax(page.width, page.height);
  return longer * std::sin(std::abs(skew) * std::numbers::pi / 180) > 2 * shorter;
}

/// Without `turn`, the rotation is detected.
Scan set_upright(RgbImage page, std::optional<int> turn) {
  if (is_too_small_to_study(page)) {
    const bool is_blank = is_nearly_flat(page);
    return {.pixels = turned(std::move(page), turn.value_or(0)),
            .is_blank = is_blank,
            .turn = turn.value_or(0),
            .ink = {.lines = 1}};
  }
  const PageMask found(mask_of_page(page));
  if (is_blank_page(page, found)) return {.pixels = std::move(page), .is_blank = true};

  auto [skew, has_sideways_rows] = find_slope(found.mask);
  if (is_too_steep(skew, page.size)) skew = 0;
  PageMask straight(skew == 0 ? without_rules(found.mask)
                              : without_rules(straightened_mask(found.mask, found.parts, skew)));
  TurnGuess guess = guess_turn(straight.parts, straight.mask.size());
  // Upright streaks in a photo can pass for words, but they form no rows.
  if (!guess.is_certain && !has_sideways_rows) guess.turn = 0;
  // A slope in a photo or a drawing is no skew.
  if (skew != 0 && !guess.has_lines) {
    skew = 0;
    straight = PageMask(without_rules(found.mask));
  }

  Scan scan{.turn = turn.value_or(guess.turn), .skew = skew, .is_turn_certain = turn || guess.is_certain};
  const Size size = straight.mask.size();
  const bool is_sideways = scan.turn % 180 != 0;
  scan.ink = gather_ink(turned(std::move(straight.parts), size, scan.turn),
                        is_sideways ? Size{size.height, size.width} : size);
  if (skew != 0) {
    const double growth = static_cast<double>(size.width) / found.mask.size().width;
    page = rotated(page, skew,
                   {static_cast<int>(std::lround(page.size.width * growth)),
                    static_cast<int>(std::lround(page.size.height * growth))});
  }
  scan.pixels = turned(std::move(page), scan.turn);
  return scan;
}

/// The first pixel and the count, of at least one, between two fractions of `length`.
std::pair<int, int> pixel_span(float from, float to, int length) {
  // fmax and fmin also take care of what is not a number.
  const auto within = [&](float fraction) { return std::fmin(std::fmax(fraction, 0.0f), 1.0f) * length; };
  const int first = std::min(static_cast<int>(std::lround(within(std::min(from, to)))), length - 1);
  return {first, std::max(1, static_cast<int>(std::lround(within(std::max(from, to)))) - first)};
}

}  // namespace

Scan prepare_scan(RgbImage page, std::optional<int> turn) {
  if (turn.value_or(0) % 90 != 0) fail("a page cannot be turned by {} degrees", *turn);
  return set_upright(std::move(page), turn ? std::optional((*turn % 360 + 360) % 360) : std::nullopt);
}

Scan scan_as_it_is(RgbImage page) {
  if (is_too_small_to_study(page)) return set_upright(std::move(page), 0);
  const PageMask found(mask_of_page(page));
  if (is_blank_page(page, found)) return {.pixels = std::move(page), .is_blank = true};
  const PageMask text(without_rules(found.mask));
  return {.pixels = std::move(page), .ink = gather_ink(text.parts, text.mask.size())};
}

RgbImage crop(const RgbImage& page, const Box& box) {
  const auto [left, width] = pixel_span(box.top_left.x, box.bottom_right.x, page.size.width);
  const auto [top, height] = pixel_span(box.top_left.y, box.bottom_right.y, page.size.height);
  return fovea::crop(page, Rect{left, top, width, height});
}

}  // namespace fovea::documents
