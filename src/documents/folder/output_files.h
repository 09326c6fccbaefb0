#pragma once

#include <filesystem>
#include <string>

#include "documents/folder/disk.h"
#include "documents/folder/journal.h"

namespace fovea::documents {

/// Changes one document's files, and loses nothing in them but fovea's own work. Names are within `folder`.
struct OutputFiles {
  std::filesystem::path folder;
  const Journal& journal;
  std::string source;       ///< the document, for messages
  bool overwrites = false;  ///< lets `write` replace a person's work too

  /// Fails if `write` would refuse.
  void require_writable(const std::string& name, const Contents& contents) const;

  /// A person's corrections stay for as long as there is nothing new to write. After that it refuses.
  void write(const std::string& name, const Contents& contents) const;

  /// Only if it is as fovea wrote it.
  void remove(const std::string& name) const;
};

}  // namespace fovea::documents
