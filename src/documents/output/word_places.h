#pragma once

#include <string>
#include <vector>

#include "fovea/documents/page.h"

namespace fovea::documents::output {

/// A PlacedWord whose text is printable and whose corners are on the page.
struct SearchableWord {
  std::string text;
  Corners corners;
  Box area;  ///< where the word is sure to be, which is its whole block if its corners are estimated
};

/// Page::words. If there are none, as in an earlier release's journal, the text of each block that did not
/// come from the text layer is set in lines that fill the block's box.
std::vector<SearchableWord> searchable_words(const Page& page);

}  // namespace fovea::documents::output
