#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "documents/markup/markup.h"
#include "fovea/model.h"

namespace fovea::documents {

/// How a model is asked to read a page, and how it writes it down.
struct Convention {
  std::string prompt;  ///< empty for a general model
  std::function<std::vector<Block>(std::span<const Piece>)> parse;
  float doubtful_below = 0;  ///< a block's confidence
};

Convention convention_of(const Model& model);

}  // namespace fovea::documents
