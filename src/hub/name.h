#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fovea {

/// A model on the Hub. Both parts are safe to put in a path.
struct HubName {
  std::string repository;  ///< OWNER/NAME
  std::string revision;    ///< a branch, a tag or a commit id

  /// Nothing unless `text` has the form OWNER/NAME[@REVISION].
  static std::optional<HubName> parse(std::string_view text);

  /// As a user would type it.
  std::string text() const { return revision == "main" ? repository : repository + "@" + revision; }
};

/// Whether `text` is a digest in lower-case hexadecimal. A commit id is a SHA-1.
bool is_sha1(std::string_view text);
bool is_sha256(std::string_view text);

}  // namespace fovea
