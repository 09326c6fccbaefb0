#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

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

}  // namespace fovea::documents
