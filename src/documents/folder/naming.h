#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "documents/folder/input.h"
#include "fovea/documents/writer.h"

namespace fovea::documents {

/// What one input's files are called.
struct OutputNames {
  std::filesystem::path folder;  ///< that holds them
  std::string stem;
  std::string journal;  ///< it stays the same when a clash makes the stem longer

  std::string text(Format format) const;
  /// For the pages of a document of which others failed.
  std::string incomplete_text(Format format) const;
  /// The names of the complete and incomplete texts in every format.
  std::vector<std::string> all_texts() const;
  std::string figures() const;
};

/// Whether a file is named as a text, a figure or a copy of one is, or is a PDF that fovea wrote.
bool looks_like_output(const std::filesystem::path& path);

/// Sets each input's stem and journal so that no output clashes with an input or another output, even if case
/// is ignored. a.pdf takes the first free stem of: a, a.pdf, and a.pdf~ with a digest of its place.
void name_outputs(std::span<JobInput> inputs, const std::filesystem::path& output, Format format);

/// For an input that keeps its stem. Fails if its output would replace the input itself or, without
/// `overwrites`, a file that fovea did not write.
void require_free_name(const JobInput& input, const std::filesystem::path& output, Format format,
                       bool overwrites);

inline OutputNames output_names(const JobInput& input, const std::filesystem::path& output) {
  return {output / input.place.parent_path(), input.stem, input.journal};
}

}  // namespace fovea::documents
