#pragma once

#include <string_view>
#include <vector>

#include "documents/markup/answer.h"

namespace fovea::documents::markup {

/// A formula or an HTML table, amid text that follows other rules.
struct Island {
  std::string_view source;
  std::string_view latex;     ///< of a formula
  std::vector<Block> blocks;  ///< none for a formula within a line
};

/// Those of `text`, a part of the answer, in order.
std::vector<Island> find_islands(const Answer& answer, std::string_view text);

}  // namespace fovea::documents::markup
