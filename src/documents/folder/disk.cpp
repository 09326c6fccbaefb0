#include "documents/folder/disk.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/hash.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

FileDescriptor open_or_fail(const fs::path& path, int flags, std::string_view name, mode_t mode = 0666) {
  FileDescriptor file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) fail_on_file((flags & O_CREAT) != 0 ? "write" : "read", name);
  return file;
}

}  // namespace

NamedFile open_to_read(const fs::path& path) {
  return {open_or_fail(path, O_RDONLY, path.native()), path};
}

FileDescriptor try_lock_file(const fs::path& path) {
  // NFS locks only files that are open for writing.
  FileDescriptor file = open_or_fail(path, O_RDWR | O_CREAT, path.native());
  if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno == EWOULDBLOCK) return FileDescriptor();
  fail_on_file("lock", path.native());
}

Contents holding(std::string_view bytes) {
  return [bytes](const TextSink& sink) { sink(bytes); };
}

void write_whole(const fs::path& path, const fs::path& temporary, const Contents& contents,
                 fs::perms permissions, const std::function<void()>& on_ready) {
  try {
    const NamedFile file{open_or_fail(temporary, O_WRONLY | O_CREAT | O_TRUNC, path.native(),
                                      static_cast<mode_t>(permissions)),
                         path};
    contents([&](std::string_view bytes) { file.append(bytes); });
    if (fsync(file.descriptor.get()) != 0) fail_on_file("write", file.name);
    if (on_ready) on_ready();
    if (rename(temporary.c_str(), path.c_str()) != 0) fail_on_file("write", path.native());
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

std::optional<std::string> read_whole(const fs::path& path) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return std::nullopt;
  const NamedFile file = open_to_read(path);
  return file.read(0, file.size());
}

void make_writable_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail_on_file("make the folder", path.native(), error.value());
  if (access(path.c_str(), W_OK | X_OK) != 0) fail_on_file("write in", path.native());
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) fail_on_file("read", folder.native(), error.value());
  std::ranges::sort(names);
  return names;
}

void remove_file(const fs::path& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_on_file("remove", path.native());
}

void move_file(const fs::path& from, const fs::path& to) {
  if (rename(from.c_str(), to.c_str()) != 0 && errno != ENOENT) fail_on_file("write", to.native());
}

bool is_present(const fs::path& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

fs::path real_path(const fs::path& path) {
  std::error_code unknown;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), unknown);
  return unknown ? path : real;
}

void narrow_permissions(const fs::path& path, fs::perms permissions) {
  std::error_code anothers;
  const fs::file_status status = fs::symlink_status(path, anothers);
  const fs::perms narrow = status.permissions() & permissions;
  if (fs::is_regular_file(status) && narrow != status.permissions()) fs::permissions(path, narrow, anothers);
}

std::string digest_of(std::string_view bytes) {
  return Hasher().add(bytes).finish();
}

std::string digest_of(const RgbImage& image) {
  return Hasher()
      .add(fmt::format("{}x{}\n", image.size.width, image.size.height))
      .add(image.pixels.data(), image.pixels.size())
      .finish();
}

std::string file_digest(const std::filesystem::path& path, const std::stop_token& stop) {
  constexpr std::size_t kBlockBytes = 1 << 16;
  const NamedFile file = open_to_read(path);
  Hasher digest;
  for (std::size_t offset = 0, size = file.size(); offset < size; offset += kBlockBytes) {
    throw_if_stopped(stop);
    digest.add(file.read(offset, kBlockBytes));
  }
  return digest.finish();
}

}  // namespace fovea::documents
