#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A full disk throws EngineFailure, since no other document would fare better. Anything else throws Error.

namespace fovea::documents {

class DiskFile {
 public:
  static DiskFile to_read(const std::filesystem::path& path);
  /// Starts empty. Messages call it `name`.
  static DiskFile to_write(const std::filesystem::path& path, std::string name);
  /// Locked until it is closed or the process dies. Nothing if someone else has the lock.
  static std::optional<DiskFile> try_lock(const std::filesystem::path& path);

  DiskFile(DiskFile&& other) noexcept;
  ~DiskFile();

  std::size_t size() const;
  /// Fewer bytes only at the end.
  std::string read(std::size_t offset, std::size_t count) const;
  void append(std::string_view bytes) const;
  void sync() const;

 private:
  DiskFile(const std::filesystem::path& path, int flags, std::string name);

  std::string name_;
  int descriptor_;
};

using TextSink = std::function<void(std::string_view)>;
/// Gives a file's bytes to the sink, piece by piece, and the same ones each time.
using Contents = std::function<void(const TextSink&)>;

/// `path` changes all at once or not at all. `temporary` must lie on the same file system.
void write_whole(const std::filesystem::path& path, const std::filesystem::path& temporary,
                 const Contents& contents);

/// Nothing unless `path` is a regular file.
std::optional<std::string> read_whole(const std::filesystem::path& path);

/// With its parents. Fails unless files can then be made in it.
void make_writable_folder(const std::filesystem::path& path);

/// Sorted.
std::vector<std::string> names_in(const std::filesystem::path& folder);

/// If it is there.
void remove_file(const std::filesystem::path& path);

}  // namespace fovea::documents
