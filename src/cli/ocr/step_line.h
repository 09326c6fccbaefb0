#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "documents/folder/run.h"

namespace fovea::cli {

/// A document, as it passes from one step of a divided run to the next.
struct StepLine {
  std::size_t index = 0;
  std::size_t total = 0;  ///< documents in the run
  std::filesystem::path path;
  std::filesystem::path place;
  std::string stem;
  std::string journal;
  std::string failure;                                                   ///< a whole message, or empty
  std::vector<std::pair<documents::Page, documents::PageOrigin>> pages;  ///< without their blocks
  std::vector<std::string> notes;
};

/// JSON and a newline. Names need not be UTF-8, so each of their bytes is written as one character.
std::string encode_step_line(const StepLine& line);

/// Fails on what encode_step_line could not have written.
StepLine decode_step_line(std::string_view text);

}  // namespace fovea::cli
