#pragma once

#include <optional>
#include <string>

#include "documents/layer/blocks.h"
#include "documents/layer/layer_reading.h"

namespace fovea::documents::layer {

/// A page while it is read from its text layer.
struct LayerPage {
  const Sheet& sheet;
  const RgbImage& pixels;
  int turn;  ///< of `pixels`, as in Page
  const PageModel& model;
  const ReadOptions& options;
  const std::stop_token& stop;
};

/// Shows the model a formula's or a table's crop. The block changes only if the answer fits its words,
/// which is returned.
bool ask_model_about(LayerBlock& made, const LayerPage& page);

/// The model's LaTeX with the formula's number, if it has just the digits and the Latin letters of `words`.
std::optional<std::string> checked_latex(std::string_view latex, const Words& words);

/// The grid of the model's cells, filled with `words`. Nothing unless each word finds a place, and the cells
/// lie on the page as they do in the grid.
std::optional<Table> filled_table(const std::vector<Cell>& cells, const Words& words);

}  // namespace fovea::documents::layer
