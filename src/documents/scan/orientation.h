#pragma once

#include <vector>

#include "fovea/types/pixels.h"

namespace fovea::documents {

struct TurnGuess {
  int turn = 0;  ///< degrees clockwise
  bool is_certain = false;
  bool has_lines = false;  ///< of text, along either axis
};

/// From the components of a page that has no skew.
TurnGuess guess_turn(const std::vector<Rect>& parts, Size page);

}  // namespace fovea::documents
