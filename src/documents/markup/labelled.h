#pragma once

#include <span>
#include <vector>

#include "documents/markup/markup.h"

// The text of one region, whose kind and box come from a model's label or from the page's layout.

namespace fovea::documents::markup {

/// Gives plain paragraphs the kind and the level of `region`. The blocks share its box from the top down, in
/// proportion to their text.
void fit_to_region(std::span<Block> blocks, const Block& region);

/// A box from "LEFT,TOP,RIGHT,BOTTOM" in thousandths, with that separator. None unless `text` is just that.
std::optional<Box> box_in_thousandths(std::string_view text, std::string_view separator);

}  // namespace fovea::documents::markup
