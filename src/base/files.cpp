#include "base/files.h"

#include <algorithm>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/strings.h"

namespace fovea {

bool is_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

std::optional<std::uint64_t> size_on_disk(const std::filesystem::path& path) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(path, error);
  return error ? std::nullopt : std::optional(size);
}

std::vector<std::string> file_names(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  return names;
}

void refuse_lfs_pointer(std::string_view contents, const std::filesystem::path& path) {
  if (contents.starts_with("version https://git-lfs")) {
    fail("{} is a Git LFS pointer, not the file itself; run `git lfs pull` in its folder", path.string());
  }
}

std::string read_unmarked(const std::filesystem::path& path) {
  return std::string(without_byte_order_mark(read_file(path)));
}

std::string read_trimmed(const std::filesystem::path& path) {
  return is_file(path) ? std::string(trimmed(read_unmarked(path))) : std::string();
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNames = 40;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), kMostNames); ++i) {
    text += (i == 0 ? "" : ", ") + printable(names[i]);
  }
  return names.size() > kMostNames ? text + ", ..." : text;
}

std::string printable(std::string_view text) {
  constexpr std::size_t kMaxBytes = 240;
  std::size_t length = std::min(text.size(), kMaxBytes);
  // Back up to the start of a UTF-8 character.
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  std::string result(text.substr(0, length));
  std::ranges::replace_if(
      result, [](unsigned char c) { return c < 0x20 || c == 0x7F; }, ' ');
  return length < text.size() ? result + "..." : result;
}

}  // namespace fovea
