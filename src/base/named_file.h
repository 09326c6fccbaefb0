#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <tuple>

#include "base/file_descriptor.h"

namespace fovea {

/// Throws "cannot ACTION NAME: CAUSE". A full disk is an EngineFailure, since every other document would fail
/// too.
[[noreturn]] void fail_on_file(std::string_view action, std::string_view name, int code = errno);

/// Moves a new descriptor above 2, where it cannot stand in for a standard stream that the process has
/// closed. Fails with `action` and `name` if it is empty.
FileDescriptor above_standard_streams(const FileDescriptor& opened, std::string_view action,
                                      std::string_view name);

/// An open file, with the name that error messages give it.
struct NamedFile {
  FileDescriptor descriptor;
  std::string name;

  struct stat status() const;
  std::size_t size() const { return status().st_size; }
  /// Returns fewer than `count` bytes only at the end of the file.
  std::string read(std::size_t offset, std::size_t count) const;
  void append(std::string_view bytes) const;
};

/// A copy of the descriptor, which is called "the file". Fails unless it is a regular file's.
NamedFile regular_file(int descriptor);
NamedFile open_regular_file(const std::filesystem::path& path);

/// A file without a path, which a child process can be given.
NamedFile file_in_memory(std::string_view bytes);

/// The fields that a write changes. Renaming, replacing or deleting a file leaves its open descriptors as
/// they were.
inline auto version_of(const struct stat& status) {
#ifdef __APPLE__
  const timespec& written = status.st_mtimespec;
#else
  const timespec& written = status.st_mtim;
#endif
  return std::tuple(status.st_size, written.tv_sec, written.tv_nsec);
}

}  // namespace fovea
