#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "documents/folder/disk.h"
#include "documents/folder/journal.h"

namespace fovea::documents {

/// The current state of an output file.
struct FoundOutput {
  std::string name;
  bool exists = false;                ///< true for a dangling link too
  bool is_regular = false;            ///< and not a link to such a file
  std::optional<std::string> digest;  ///< if it can be read as a file
  OutputRecord record;

  /// Whether fovea wrote it and nobody has edited it since.
  bool is_ours() const;
  /// Whether it has these contents, or had them before a person corrected it.
  bool stands_for(const std::string& wanted) const;
};

/// Writes one document's output files without ever losing a user's edits. Names are within `folder`.
struct OutputFiles {
  std::filesystem::path folder;
  const Journal& journal;
  std::string source;               ///< the document, for messages; may be empty
  std::vector<std::string>& notes;  ///< gets a line for each copy that is kept

  FoundOutput find(const std::string& name) const;

  /// Whether the file must be written to get the digest `wanted`. Without `overwrites`, an edited file is
  /// left alone if there is nothing new to write, and is an error otherwise.
  bool is_due(const FoundOutput& found, const std::string& wanted, bool overwrites) const;

  /// `wanted` is the digest that will be recorded afterwards.
  void replace(const FoundOutput& found, const std::string& wanted, const Contents& contents,
               bool keeps_copy) const;

  /// Replaces and records the file if it is due, and keeps a copy of a person's work.
  void write(const std::string& name, const std::string& bytes, bool overwrites) const;

  /// Removes the file only if it is unedited.
  void remove(const FoundOutput& found, bool keeps_copy) const;

  /// The names NAME.old-1, NAME.old-2 and so on that have been given out.
  std::vector<std::string> copies_of(const std::string& name) const;
};

}  // namespace fovea::documents
