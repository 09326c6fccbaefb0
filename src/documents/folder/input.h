#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "documents/folder/journal_entry.h"
#include "documents/source/document.h"
#include "documents/source/page_ranges.h"

namespace fovea::documents {

/// A file that may be a document.
struct Input {
  std::filesystem::path path;        ///< as messages give it
  std::filesystem::path place;       ///< its own name, after the folders that the output mirrors
  std::optional<std::string> bytes;  ///< if it is not on disk
  std::string problem;               ///< a whole message, if it is known that it cannot be read

  std::shared_ptr<const Document> open(const OpenOptions& options, const std::stop_token& stop) const;
  /// Empty for what is no document, and may be a film of any size.
  std::string digest(const std::stop_token& stop) const;

  /// PageRanges::within, with errors that name it.
  std::vector<int> chosen(const PageRanges& ranges, const Document& opened) const;

  /// Whether it starts as a PDF or a picture does.
  bool looks_like_document() const;
};

/// What a run knows of an input once it is open.
struct OpenedInput {
  std::string digest;
  int pages = 0;
  std::vector<int> chosen;  ///< ascending
  bool needs_password = false;
  /// Whether it still has a page that was read earlier. That takes a rendering.
  std::function<bool(const JournalEntry&)> has_page;
};

}  // namespace fovea::documents
