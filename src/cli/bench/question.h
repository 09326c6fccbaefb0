#pragma once

#include <string>
#include <vector>

namespace fovea::cli {

/// What every side is asked in one turn.
struct Question {
  std::string system;             ///< may be empty
  std::vector<std::string> pngs;  ///< none for a model that reads only text
  std::string text;
  int tokens = 0;
  bool uses_cache = false;
};

}  // namespace fovea::cli
