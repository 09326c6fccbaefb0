#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "fovea/documents/page.h"

// A stored format, which must stay readable. Version 1 is three lines and then the PNG files of the figures,
// end to end:
//
//   fovea-journal 1 DIGEST                                     of all that follows this line
//   {"figures":[BYTES,...],"file":...,"pixels":...,"settings":...}      a length for every block
//   {"number":...}                                             as page_to_json gives it

namespace fovea::documents {

/// A kind of file in a journal. Its first line is the mark, the version and the digest of the rest.
struct StoredFormat {
  std::string_view mark;
  int version;

  std::string seal(std::string_view body) const;
  /// The body. Nothing if it is damaged. Fails, with `name` in the message, if it is of a later version.
  std::optional<std::string_view> unseal(std::string_view bytes, std::string_view name) const;
};

/// A page and the digests of what it was read from.
struct JournalEntry {
  std::string file;
  std::string pixels;
  std::string settings;
  Page page;
};

std::string encode_entry(const JournalEntry& entry);

/// Nothing if it is damaged. Fails, with `name` in the message, if it is of a later version.
std::optional<JournalEntry> decode_entry(std::string_view bytes, std::string_view name);

}  // namespace fovea::documents
