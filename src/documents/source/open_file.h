#pragma once

#include <cstddef>
#include <cstdint>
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
  /// Two sockets that pass whole messages to each other.
  static std::pair<OpenFile, OpenFile> socket_pair();

  OpenFile(OpenFile&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~OpenFile() { close(); }

  int descriptor() const { return descriptor_; }
  void close();

  void write_all(std::string_view bytes) const;

  std::size_t size() const;
  /// Fewer than `count` bytes if the file is shorter.
  std::string bytes_at(std::uint64_t offset, std::size_t count) const;

 private:
  /// Takes the result of a call, and fails with `action` if that did.
  OpenFile(int descriptor, std::string_view action);
  /// The same for a call that opens two.
  static std::pair<OpenFile, OpenFile> both(int result, int (&ends)[2], std::string_view action);

  int descriptor_;
};

}  // namespace fovea::documents
