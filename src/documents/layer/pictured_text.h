#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "documents/layer/model_help.h"

// Text that a page with a sound layer shows, and that the layer does not have: a pasted scan, letters drawn
// as outlines, or a font that does not decode.

namespace fovea::documents::layer {

/// The glyphs that did not decode.
int count_unknown(std::string_view text);

/// Hides the longer passages that do not decode, and returns where they are on the page as it is shown.
std::vector<Box> hide_garbled_text(PageLayer& layer);

/// Reads those passages, and the pictures that hold text, as scans, with the layer's words painted out.
void add_pictured_text(Page& page, std::span<const Box> garbled, const LayerPage& context);

}  // namespace fovea::documents::layer
