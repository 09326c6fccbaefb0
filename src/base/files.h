#pragma once

#include <charconv>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fovea {

/// True for a regular file or a link to one. A path that cannot be examined counts as absent.
bool is_file(const std::filesystem::path& path);

/// Nothing for a file that is absent.
std::optional<std::uint64_t> size_on_disk(const std::filesystem::path& path);

/// The names in a folder; none if it cannot be read.
std::vector<std::string> file_names(const std::filesystem::path& folder);

/// Fails if `contents` is the stand-in that git leaves for a large file when Git LFS is not installed.
void refuse_lfs_pointer(std::string_view contents, const std::filesystem::path& path);

/// A text file without the byte-order mark that some editors put first.
std::string read_unmarked(const std::filesystem::path& path);

/// A short text file without the white space around it; empty if the file is absent.
std::string read_trimmed(const std::filesystem::path& path);

/// The number that `text` starts with; 0 if there is none, or if it does not fit.
template <typename Integer>
Integer leading_number(std::string_view text) {
  Integer number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// Joins names with commas for a one-line message.
std::string listed(const std::vector<std::string>& names);

/// Text from a file, a server or a user, cut short and stripped of control characters to fit a one-line
/// message.
std::string printable(std::string_view text);

}  // namespace fovea
