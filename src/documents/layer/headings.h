#pragma once

#include <span>

#include "documents/layer/paragraphs.h"

namespace fovea::documents::layer {

/// The size that headings stand out from. Tables and small print may have most of a page's letters.
float text_size_of(std::span<const Region> regions, const Sheet& sheet);

/// From 1, or 0 if the paragraph at `index` of a column is no heading.
int heading_level(std::span<const Paragraph> column, std::size_t index, float text_size, const Sheet& sheet);

}  // namespace fovea::documents::layer
