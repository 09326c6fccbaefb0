#pragma once

#include <Page.h>

#include <array>
#include <string>
#include <vector>

namespace fovea::pdf {

/// The text within the page's crop box, in the file's order.
std::string page_text(Page& page);

struct PageWord {
  std::string text;
  std::array<double, 4> box{};  ///< left, top, right and bottom, in fractions of the page as it is shown
  double size = 0;              ///< in points
  std::string font;
  bool is_bold = false;
  bool is_italic = false;
  int turn = 0;  ///< degrees clockwise
  bool is_visible = false;
};

/// The same text, word by word.
std::vector<PageWord> page_words(Page& page);

}  // namespace fovea::pdf
