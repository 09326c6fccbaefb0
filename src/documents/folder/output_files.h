#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "documents/folder/disk.h"
#include "documents/folder/journal.h"

namespace fovea::documents {

/// What stands under a name now.
struct FoundOutput {
  std::string name;
  bool exists = false;                ///< a link does even if it leads nowhere
  bool is_regular = false;            ///< and not a link to such a file
  std::optional<std::string> digest;  ///< if it can be read as a file
  OutputRecord record;

  /// Whether it is as fovea wrote it.
  bool is_ours() const;
  /// Whether it has these contents, or had them before a person corrected it.
  bool stands_for(const std::string& wanted) const;
};

/// Changes one document's files, and loses nothing in them but fovea's own work. Names are within `folder`.
struct OutputFiles {
  std::filesystem::path folder;
  const Journal& journal;
  std::string source;               ///< the document, for messages
  std::vector<std::string>& notes;  ///< gets a line for each copy that is kept

  FoundOutput find(const std::string& name) const;

  /// Whether the file must be written to get the digest `wanted`. Unless it `overwrites`, a person's
  /// corrections stay for as long as there is nothing new to write, and after that it fails.
  bool is_due(const FoundOutput& found, const std::string& wanted, bool overwrites) const;

  /// `wanted` is the digest that will be recorded afterwards.
  void replace(const FoundOutput& found, const std::string& wanted, const Contents& contents,
               bool keeps_copy) const;

  /// Replaces and records the file if it is due, and keeps a copy of a person's work.
  void write(const std::string& name, const std::string& bytes, bool overwrites) const;

  /// Only if it is as fovea wrote it.
  void remove(const FoundOutput& found, bool keeps_copy) const;

  /// The names NAME.old-1, NAME.old-2 and so on that have been given out.
  std::vector<std::string> copies_of(const std::string& name) const;
};

}  // namespace fovea::documents
