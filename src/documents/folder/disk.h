#pragma once

#include <sys/types.h>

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
  static DiskFile to_write(const std::filesystem::path& path, std::string name,
                           std::filesystem::perms permissions);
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
  DiskFile(const std::filesystem::path& path, int flags, std::string name, mode_t mode = 0666);

  std::string name_;
  int descriptor_;
};

using TextSink = std::function<void(std::string_view)>;
/// Gives a file's bytes to the sink, piece by piece, and the same ones each time.
using Contents = std::function<void(const TextSink&)>;

/// The bytes must outlive it.
Contents holding(std::string_view bytes);

/// `path` changes all at once or not at all, just after `on_ready`. `temporary` must lie on the same file
/// system. The umask narrows the permissions.
void write_whole(const std::filesystem::path& path, const std::filesystem::path& temporary,
                 const Contents& contents, std::filesystem::perms permissions,
                 const std::function<void()>& on_ready = {});

/// Nothing unless `path` is a regular file.
std::optional<std::string> read_whole(const std::filesystem::path& path);

/// With its parents. Fails unless files can then be made in it.
void make_writable_folder(const std::filesystem::path& path);

/// Sorted.
std::vector<std::string> names_in(const std::filesystem::path& folder);

/// If it is there.
void remove_file(const std::filesystem::path& path);
/// If it is there. A folder too.
void move_file(const std::filesystem::path& from, const std::filesystem::path& to);

/// A link is, even if it leads nowhere.
bool is_present(const std::filesystem::path& path);

/// Absolute and without links, as far as it exists.
std::filesystem::path real_path(const std::filesystem::path& path);

/// Takes all other permissions from a regular file, if it is this user's.
void narrow_permissions(const std::filesystem::path& path, std::filesystem::perms permissions);

}  // namespace fovea::documents
