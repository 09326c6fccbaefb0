#include "image/background.h"

#include <algorithm>

#include "image/layout.h"

namespace fovea {

void BackgroundChooser::add_row(const std::uint8_t* rgb, const std::uint8_t* alpha, int width) {
  constexpr unsigned kFaintestAlpha = 16;
  shows_through_ = shows_through_ || std::any_of(alpha, alpha + width, [](int each) { return each < 255; });
  for (int x = 0; x < width; ++x) {
    const int start = x;
    // The run's greatest contrast against each.
    unsigned on_white = 0;
    unsigned on_black = 0;
    for (; x < width && alpha[x] >= kFaintestAlpha; ++x) {
      const std::uint8_t* pixel = rgb + row_bytes(x);
      const unsigned luma = (77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2]) >> 8;
      on_white = std::max(on_white, alpha[x] * (255 - luma));
      on_black = std::max(on_black, alpha[x] * luma);
    }
    const bool is_stroke = start > 0 && x < width && x - start <= width / 4;
    if (x > start) add_run(on_white / 255, on_black / 255, is_stroke);
  }
}

void BackgroundChooser::add_run(unsigned on_white, unsigned on_black, bool is_stroke) {
  const unsigned contrast = std::max(on_white, on_black);
  all_ += contrast;
  best_on_white_ = std::max(best_on_white_, on_white);
  if (2 * on_black > 5 * on_white) {  // if opaque, no pixel is below level 183
    light_ += contrast;
    if (is_stroke) light_strokes_ += contrast;
    if (is_stroke && on_white <= 15) white_strokes_ += contrast;
  } else if (on_white > std::max(on_black, 127U) ||
             (is_stroke && on_white > 200)) {  // or with a light fringe
    ++dark_runs_;
  }
}

std::uint8_t BackgroundChooser::level() const {
  constexpr std::uint8_t kGrey = 112;     // white and black have about the same contrast against it
  constexpr unsigned kPaleContrast = 72;  // that of level 183 on white
  constexpr unsigned kMostSpecks = 8;
  if (!shows_through_ || light_ == 0) return kWhite;
  // Next to dark content, pale lines are a grid that was meant for a white background, however many there
  // are.
  if (dark_runs_ > kMostSpecks) return 8 * white_strokes_ >= all_ ? kGrey : kWhite;
  const bool is_all_pale = best_on_white_ <= kPaleContrast && 2 * light_ >= all_;
  return is_all_pale || 8 * light_strokes_ >= all_ ? 0 : kWhite;
}

}  // namespace fovea
