#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "documents/folder/input.h"
#include "documents/output/writer.h"

namespace fovea::documents {

/// What one input's files are called.
struct OutputNames {
  std::filesystem::path folder;  ///< that holds them
  std::string stem;
  std::string journal;  ///< it stays the same when a neighbour makes the stem longer

  std::string text(Format format) const;
  /// For the pages of a document of which others failed.
  std::string incomplete_text(Format format) const;
  /// Both of those, in every format.
  std::vector<std::string> all_texts() const;
  std::string figures() const;
};

/// Whether a file is named as a text, a figure or a copy of one is.
bool looks_like_output(const std::filesystem::path& path);

/// Names under `output`, one for each input, that clash with no input and no other output, even where case
/// is ignored. a.pdf takes the first stem that is free of: a, a.pdf, and a.pdf~ with a digest of its place.
std::vector<OutputNames> name_outputs(std::span<const Input> inputs, const std::filesystem::path& output,
                                      Format format);

}  // namespace fovea::documents
