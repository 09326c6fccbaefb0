#include "documents/folder/disk.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "fovea/types/error.h"

namespace fovea::documents {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_on_disk(std::string_view action, const std::string& name, int code = errno) {
  const std::string message =
      fmt::format("cannot {} {}: {}", action, name, std::generic_category().message(code));
  if (code == ENOSPC || code == EDQUOT || code == EFBIG) throw EngineFailure(message);
  throw Error(message);
}

}  // namespace

DiskFile::DiskFile(const fs::path& path, int flags, std::string name, mode_t mode)
    : name_(std::move(name)), descriptor_(open(path.c_str(), flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) fail_on_disk((flags & O_CREAT) != 0 ? "write" : "read", name_);
}

DiskFile::DiskFile(DiskFile&& other) noexcept
    : name_(std::move(other.name_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

DiskFile::~DiskFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

DiskFile DiskFile::to_read(const fs::path& path) {
  return {path, O_RDONLY, path.string()};
}

DiskFile DiskFile::to_write(const fs::path& path, std::string name, fs::perms permissions) {
  return {path, O_WRONLY | O_CREAT | O_TRUNC, std::move(name), static_cast<mode_t>(permissions)};
}

std::optional<DiskFile> DiskFile::try_lock(const fs::path& path) {
  DiskFile file(path, O_RDWR | O_CREAT, path.string());  // NFS locks only what is open for writing
  if (flock(file.descriptor_, LOCK_EX | LOCK_NB) == 0) return file;
  if (errno == EWOULDBLOCK) return std::nullopt;
  fail_on_disk("lock", file.name_);
}

std::size_t DiskFile::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail_on_disk("read", name_);
  return status.st_size;
}

std::string DiskFile::read(std::size_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  std::size_t done = 0;
  while (done < count) {
    const ssize_t got = pread(descriptor_, &bytes[done], count - done, static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail_on_disk("read", name_);
    if (got > 0) done += got;
  }
  bytes.resize(done);
  return bytes;
}

void DiskFile::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_on_disk("write", name_);
    if (written > 0) bytes.remove_prefix(written);
  }
}

void DiskFile::sync() const {
  if (fsync(descriptor_) != 0) fail_on_disk("write", name_);
}

Contents holding(std::string_view bytes) {
  return [bytes](const TextSink& sink) { sink(bytes); };
}

void write_whole(const fs::path& path, const fs::path& temporary, const Contents& contents,
                 fs::perms permissions, const std::function<void()>& on_ready) {
  try {
    const DiskFile file = DiskFile::to_write(temporary, path.string(), permissions);
    contents([&](std::string_view bytes) { file.append(bytes); });
    file.sync();
    if (on_ready) on_ready();
    if (rename(temporary.c_str(), path.c_str()) != 0) fail_on_disk("write", path.native());
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

std::optional<std::string> read_whole(const fs::path& path) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return std::nullopt;
  const DiskFile file = DiskFile::to_read(path);
  return file.read(0, file.size());
}

void make_writable_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail_on_disk("make the folder", path.native(), error.value());
  if (access(path.c_str(), W_OK | X_OK) != 0) fail_on_disk("write in", path.native());
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) fail_on_disk("read", folder.native(), error.value());
  std::ranges::sort(names);
  return names;
}

void remove_file(const fs::path& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_on_disk("remove", path.native());
}

void move_file(const fs::path& from, const fs::path& to) {
  if (rename(from.c_str(), to.c_str()) != 0 && errno != ENOENT) fail_on_disk("write", to.native());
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

}  // namespace fovea::documents
