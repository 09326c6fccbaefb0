#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "documents/folder/disk.h"
#include "documents/folder/journal_entry.h"

// Each folder of output has a hidden one, which holds no times and no paths:
//
//   .fovea/documents/a.pdf/page-3   a JournalEntry
//   .fovea/documents/a.pdf/lock     held by the run that works on a.pdf
//   .fovea/outputs/a.md             the digest of what was written there, a space, and a.pdf

namespace fovea::documents {

/// What is remembered of one document. Threads may find and save different pages at once.
class Journal {
 public:
  /// In place of a digest: for a folder, and for a file while it is being replaced.
  static constexpr const char* kAnyContents = "-";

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

  /// The digest that was recorded for a file in the folder, if it was written from this document.
  std::optional<std::string> output_digest(const std::string& name) const;
  void record_output(const std::string& name, const std::string& digest) const;
  void forget_output(const std::string& name) const;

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
