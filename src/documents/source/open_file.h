#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace fovea::documents {

/// Owns a descriptor, which is never that of a standard stream. Errors name the cause only.
class OpenFile {
 public:
  /// Refuses anything but a regular file, without waiting for it.
  static OpenFile regular(const std::filesystem::path& path);
  /// A file that has no name.
  static OpenFile holding(std::string_view bytes);
  /// The end to read from, and the end to write to.
  static std::pair<OpenFile, OpenFile> pipe();

  OpenFile(OpenFile&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~OpenFile() { close(); }

  int descriptor() const { return descriptor_; }
  void close();

  std::size_t size() const;
  /// Fewer than `count` bytes if the file is shorter.
  std::string first_bytes(std::size_t count) const;

 private:
  /// Takes the result of a call, and fails with `action` if that did.
  OpenFile(int descriptor, std::string_view action);

  int descriptor_;
};

}  // namespace fovea::documents
