#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "documents/markup/markup.h"
#include "fovea/model.h"

namespace fovea::documents {

/// The prompt that makes a model read a page, and the parser for its output.
struct ReadingConvention {
  std::string prompt;  ///< empty for a general model
  std::function<std::vector<Block>(std::span<const AnswerToken>)> parse;
  float doubtful_below = 0;  ///< a block's confidence

  bool prefers_cleaned_page = false;  ///< it reads better without margins and dot leaders
  std::optional<TokenId> empty_cell;  ///< banned in tables of contents
};

ReadingConvention convention_of(const Model& model);

}  // namespace fovea::documents
