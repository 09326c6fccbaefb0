#include "documents/scan/scan.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "base/error.h"
#include "documents/scan/boxes.h"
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

Scan scan_with_ink(RgbImage page, const PageMask& text) {
  const Size size = text.mask.size();
  return {.pixels = std::move(page),
          .ink = gather_ink(text.parts, size),
          .sideways_ink = gather_ink(turned(text.parts, size, 90), {size.height, size.width})};
}

/// None if the page has no skew.
std::optional<Scan> without_skew(const RgbImage& page, const PageMask& found) {
  const float skew = find_skew(found.mask);
  if (skew == 0 || is_too_steep(skew, page.size)) return std::nullopt;
  const PageMask straight(without_rules(straightened_mask(found.mask, found.parts, skew)));
  // A slope in a photo or a drawing is no skew.
  if (!has_lines_of_text(straight.parts, straight.mask.size())) return std::nullopt;
  const double growth = static_cast<double>(straight.mask.size().width) / found.mask.size().width;
  const Size canvas{static_cast<int>(std::lround(page.size.width * growth)),
                    static_cast<int>(std::lround(page.size.height * growth))};
  const Projection to_original(unrotated_corners(page.size, skew, canvas));
  Scan scan = scan_with_ink(projected(page, to_original, canvas), straight);
  scan.skew = skew;
  scan.to_original = to_original;
  return scan;
}

Scan studied_scan(RgbImage page, bool straightens) {
  if (is_too_small_to_study(page)) {
    const bool is_blank = is_nearly_flat(page);
    return {
        .pixels = std::move(page), .is_blank = is_blank, .ink = {.lines = 1}, .sideways_ink = {.lines = 1}};
  }
  const PageMask found(mask_of_page(page));
  if (is_blank_page(page, found)) return {.pixels = std::move(page), .is_blank = true};
  if (std::optional<Scan> scan = straightens ? without_skew(page, found) : std::nullopt)
    return std::move(*scan);
  return scan_with_ink(std::move(page), PageMask(without_rules(found.mask)));
}

Ink upside_down(Ink ink) {
  for (std::vector<Box>* boxes : {&ink.marks, &ink.phrases}) {
    for (Box& box : *boxes)
      box = {{1 - box.bottom_right.x, 1 - box.bottom_right.y}, {1 - box.top_left.x, 1 - box.top_left.y}};
  }
  return ink;
}

/// The first pixel and the count, of at least one, between two fractions of `length`.
std::pair<int, int> pixel_span(float from, float to, int length) {
  // fmax and fmin also take care of what is not a number.
  const auto within = [&](float fraction) { return std::fmin(std::fmax(fraction, 0.0f), 1.0f) * length; };
  const int first = std::min(static_cast<int>(std::lround(within(std::min(from, to)))), length - 1);
  return {first, std::max(1, static_cast<int>(std::lround(within(std::max(from, to)))) - first)};
}

}  // namespace

Scan straightened_scan(RgbImage page) {
  return studied_scan(std::move(page), true);
}

Scan scan_as_it_is(RgbImage page) {
  return studied_scan(std::move(page), false);
}

Scan turned(Scan scan, int turn) {
  if (turn % 90 != 0) fail("a page cannot be turned by {} degrees", turn);
  turn = (turn % 360 + 360) % 360;
  if (turn == 0) return scan;
  Corners corners = scan.to_original(corners_of(kWholePage));
  std::rotate(corners.begin(), corners.begin() + turn / 90, corners.end());
  scan.to_original = Projection(corners);
  scan.pixels = turned(std::move(scan.pixels), turn);
  scan.turn = (scan.turn + turn) % 360;
  for (; turn > 0; turn -= 90) scan.ink = std::exchange(scan.sideways_ink, upside_down(scan.ink));
  return scan;
}

std::vector<Box> rules_of(const RgbImage& page) {
  constexpr int kThickestRule = 12;
  if (is_too_small_to_study(page)) return {};
  const Bitmap mask = mask_of_page(page);
  std::vector<Box> rules;
  for (const bool are_level : {true, false}) {
    for (const Rect& rule : rules_in(mask, are_level).components()) {
      if (shorter_side(rule) <= kThickestRule) rules.push_back(in_fractions(rule, mask.size()));
    }
  }
  return rules;
}

RgbImage crop(const RgbImage& page, const Box& box) {
  const auto [left, width] = pixel_span(box.top_left.x, box.bottom_right.x, page.size.width);
  const auto [top, height] = pixel_span(box.top_left.y, box.bottom_right.y, page.size.height);
  return fovea::crop(page, Rect{left, top, width, height});
}

}  // namespace fovea::documents
