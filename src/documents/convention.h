#pragma once

#include <functional>
#include <optional>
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

  bool takes_tidied_page = false;  ///< it reads better without margins and dot leaders
  std::optional<TokenId>
      empty_cell;  ///< with which it indents a table of contents, and then drops the numbers
};

Convention convention_of(const Model& model);

}  // namespace fovea::documents
