#pragma once

#include <string_view>
#include <vector>

#include "documents/layer/regions.h"

namespace fovea::documents::layer {

/// A block without its box, and what it was made from.
struct LayerBlock {
  Block block;
  Area area;
  Words words;
  bool wants_model = false;  ///< a formula, or a table that is not plain; its text is whole without the model
};

/// The sheet's blocks in reading order. Each of its words is in exactly one.
std::vector<LayerBlock> blocks_of(const Sheet& sheet, int page_number, std::string_view earlier_text);

std::vector<Cell> cells_of(const Table& table, const Sheet& sheet);

}  // namespace fovea::documents::layer
