#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace fovea {

/// A regular file mapped read-only. Another program may overwrite or truncate it at any time. Bytes that are
/// gone then read as zeros, where they would raise SIGBUS, so call require_unchanged() after the last read.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::span<const std::byte> bytes() const { return {data_, size_}; }

  /// Takes the pages under `range` out of this process's memory. They stay readable.
  void release(std::span<const std::byte> range) const;

  /// Fails unless everything read so far came from the file as it was opened.
  void require_unchanged() const;

 private:
  struct Origin;

  std::unique_ptr<Origin> origin_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

/// The whole of a file or pipe. Fails if it holds more than `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes = std::size_t{1} << 30);

}  // namespace fovea
