#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fovea/documents/job.h"

namespace fovea::cli {

/// One document of a divided run, as one step passes it to the next.
struct StepLine {
  std::size_t index = 0;
  std::size_t total = 0;  ///< documents in the run
  documents::JobInput input;
  std::vector<std::pair<documents::Page, documents::PageOrigin>> pages;  ///< without their blocks
  std::vector<std::string> notes;
};

/// The input's failure with its remedies named as flags, or empty.
std::string failure_in_flags(const documents::JobInput& input);

/// One line of JSON. File names need not be UTF-8, so their bytes are written as Latin-1 characters.
std::string encode_step_line(const StepLine& line);

/// Fails on what encode_step_line could not have written.
StepLine decode_step_line(std::string_view text);

}  // namespace fovea::cli
