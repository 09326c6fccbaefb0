#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "fovea/documents/page.h"

// Numbering, bullets, dot leaders and spacing in a model's transcript.

namespace fovea::documents::markup {

/// 3 for "2.4.1 Title" or "A.4.1 Title".
std::optional<int> numbering_depth(std::string_view heading);

struct MarkedItem {
  std::string_view text;  ///< without a bullet or a number
  std::string_view number;
  bool has_own_marker = false;  ///< a bullet, or one such as "(b)" or "[12]", which stays in the text
};

MarkedItem split_marker(std::string_view item);

/// Finds the maths, and closes up "( see true ) .", as docling models write around a change of font.
Text tidy_prose(std::string_view prose);

/// A row of dots goes if it is at either end of some words, and otherwise becomes an ellipsis.
std::string without_leaders(std::string_view cell);

}  // namespace fovea::documents::markup
