#pragma once

#include <Page.h>

#include <cstdint>
#include <vector>

#include "pdf/poppler_errors.h"

namespace fovea::pdf {

struct Drawing {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> pixels;  ///< RGB, row by row
  Flaws flaws;
};

enum class TextMode : std::uint8_t { shown, left_out };

/// The page as a viewer shows it. Its longer side is `side` pixels.
Drawing draw_page(Page& page, int side, TextMode text = TextMode::shown);

/// Fails if a flaw has left nothing on the page, which would then pass for blank.
void require_something_drawn(const Drawing& drawing);

}  // namespace fovea::pdf
