#include "server/media/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/file_descriptor.h"

namespace fovea::server {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_as_absent() {
  throw Error("there is no such file under --media-path");
}

[[noreturn]] void fail_with_errno() {
  throw Error("cannot read the file: " + std::generic_category().message(errno));
}

/// The file's path relative to `root`, with links and dots resolved.
fs::path path_below(const fs::path& root, const std::string& name) {
  std::error_code failure;
  const fs::path file = fs::canonical((root / name).lexically_normal(), failure);
  if (failure || name.find('\0') != std::string::npos) fail_as_absent();
  fs::path relative = file.lexically_relative(root);
  if (relative.empty() || *relative.begin() == "..") fail_as_absent();
  return relative;
}

/// Follows no link, in case one has appeared since the path was resolved, and does not wait for a pipe's
/// writer.
FileDescriptor open_step_by_step(const fs::path& root, const fs::path& relative) {
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
  FileDescriptor place(open(root.c_str(), kFlags));
  for (const fs::path& step : relative) {
    if (place) place = FileDescriptor(openat(place.get(), step.c_str(), kFlags));
  }
  if (!place) fail_with_errno();
  return place;
}

}  // namespace

std::string read_file_under(const fs::path& folder, const std::string& name, std::size_t max_bytes,
                            const std::function<void(std::size_t)>& on_size) {
  std::error_code failure;
  const fs::path root = fs::canonical(folder, failure);
  if (failure) fail_as_absent();
  const FileDescriptor file = open_step_by_step(root, path_below(root, name));

  struct stat status {};
  if (fstat(file.get(), &status) != 0) fail_with_errno();
  if (!S_ISREG(status.st_mode)) throw Error("it is not a regular file");
  if (std::cmp_greater(status.st_size, max_bytes)) {
    fail("the file is larger than the limit of {} bytes", max_bytes);
  }
  on_size(status.st_size);
  std::optional<std::string> bytes = read_all(file.get(), status.st_size);
  if (!bytes) fail_with_errno();
  if (std::ssize(*bytes) != status.st_size) throw Error("the file changed while it was read");
  return std::move(*bytes);
}

}  // namespace fovea::server
