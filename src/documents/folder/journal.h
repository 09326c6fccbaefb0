#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "documents/folder/disk.h"
#include "documents/folder/journal_entry.h"

// Each output folder has a hidden .fovea folder, which journal_layout.h describes. It holds no timestamps.

namespace fovea::documents {

/// The file that a journal belongs to. Stored as the digest, a space and the path.
struct SourceRecord {
  std::string digest;
  std::string path;  ///< from the output folder; empty for standard input

  bool operator==(const SourceRecord&) const = default;
};

/// What a text was written from, as digests.
struct TextOrigin {
  struct WrittenPage {
    std::string pixels;
    std::string text;  ///< as page_text_digest gives it

    bool operator==(const WrittenPage&) const = default;
  };

  std::string file;
  std::map<int, WrittenPage> pages;

  bool operator==(const TextOrigin&) const = default;
};

/// What fovea wrote under a name. Stored as the origin on a line of JSON, if there is one, and then the
/// digests with commas between, a space and the document's name.
struct OutputRecord {
  std::vector<std::string> digests;  ///< the old and the new one while the file is being replaced
  std::optional<TextOrigin> origin;  ///< of a text
};

/// The saved pages and output records of one document. It must be locked before it is changed. Threads may
/// find and save different pages at once.
class Journal {
 public:
  /// Its files will have at most these permissions.
  Journal(std::filesystem::path folder, std::string document, std::filesystem::perms permissions);

  /// Drops temporary files, and narrows the permissions of the others. False if another run has the document.
  bool try_lock();

  /// Before try_lock: whether fewer people may read the source now than when the journal was written.
  bool is_source_more_private() const;
  static bool is_locked(const std::filesystem::path& folder, const std::string& document);

  std::filesystem::perms permissions() const { return permissions_; }

  /// Nothing if the journal is new, or of layout 1.
  std::optional<SourceRecord> source() const;
  void record_source(const SourceRecord& source) const;

  /// Includes the pages whose entries are damaged.
  std::vector<int> saved_pages() const;
  /// Nothing if the page is missing or damaged.
  std::optional<JournalEntry> find(int number) const;
  /// Like `find`, but fails if there is no such page.
  JournalEntry entry(int number) const;
  void save(const JournalEntry& entry) const;
  void drop_pages_after(int last) const;

  /// As `find` and `save`, for an entry that is no page.
  std::optional<std::string> find_named(const std::string& name, const StoredFormat& format) const;
  void save_named(const std::string& name, const StoredFormat& format, std::string_view body) const;

  /// Whether any document has a record for a file in the folder or below it.
  bool has_record(const std::string& name) const;
  /// Empty unless the file was written from this document.
  OutputRecord record_of(const std::string& name) const;
  void record_output(const std::string& name, const OutputRecord& record) const;
  /// A folder is forgotten only once its files are.
  void forget_output(const std::string& name) const;
  /// The files that have a record, in a folder of output such as a.figures.
  std::vector<std::string> outputs_in(const std::string& name) const;

  /// For write_whole, one file at a time. What a killed run leaves there goes when the journal is next
  /// locked.
  std::filesystem::path temporary() const;

 private:
  void update(const std::filesystem::path& path, const std::string& bytes) const;
  void write_entry(const std::filesystem::path& path, const std::string& bytes) const;
  std::filesystem::path entry_path(int number) const;

  std::filesystem::path folder_;
  std::string document_;
  std::filesystem::path entries_;
  std::filesystem::perms permissions_;
  FileDescriptor lock_;
};

}  // namespace fovea::documents
