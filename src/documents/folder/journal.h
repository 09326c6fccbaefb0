#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "documents/folder/disk.h"
#include "documents/folder/journal_entry.h"

// Each folder of output has a hidden one, which holds no times and no paths:
//
//   .fovea/documents/a.pdf/page-3   a JournalEntry
//   .fovea/documents/a.pdf/lock     held by the run that works on a.pdf
//   .fovea/outputs/a.md             the digest of what was written there, a space, and a.pdf
//   .fovea/outputs/a.figures/page-3-1.png
//
// While a file is being replaced, its record has the old digest and the new one, with a comma between.

namespace fovea::documents {

/// What is remembered of one document. Threads may find and save different pages at once.
class Journal {
 public:
  using Digests = std::vector<std::string>;

  /// Drops temporary files, and pages beyond `pages`. Nothing if another run has the document.
  static std::optional<Journal> try_open(const std::filesystem::path& folder, const std::string& document,
                                         int pages);
  static bool is_locked(const std::filesystem::path& folder, const std::string& document);

  /// Whether fovea wrote this file or folder.
  static bool is_output(const std::filesystem::path& path);

  /// Nothing if the page is missing or damaged.
  std::optional<JournalEntry> find(int number) const;
  /// Fails instead.
  Page page(int number) const;
  void save(const JournalEntry& entry) const;

  /// What was recorded for a file in the folder or below it. None unless it was written from this document.
  Digests output_digests(const std::string& name) const;
  void record_output(const std::string& name, const Digests& digests) const;
  /// A folder is forgotten only once its files are.
  void forget_output(const std::string& name) const;
  /// The files that have a record, in a folder of output such as a.figures. Nothing if it is no such folder.
  std::optional<std::vector<std::string>> outputs_in(const std::string& name) const;

  /// For write_whole, one file at a time. What a killed run leaves there goes when the journal is next
  /// opened.
  std::filesystem::path temporary() const;

 private:
  Journal(std::filesystem::path folder, std::string document, DiskFile lock);

  std::filesystem::path entry_path(int number) const;

  std::filesystem::path folder_;
  std::string document_;
  DiskFile lock_;
};

/// The N of a name that starts with page-N, or 0.
int page_in_name(std::string_view name);

}  // namespace fovea::documents
