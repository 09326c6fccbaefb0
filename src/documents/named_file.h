#pragma once

#include <cerrno>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"

namespace fovea::documents {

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

  std::size_t size() const;
  /// Returns fewer than `count` bytes only at the end of the file.
  std::string read(std::size_t offset, std::size_t count) const;
  void append(std::string_view bytes) const;
};

}  // namespace fovea::documents
