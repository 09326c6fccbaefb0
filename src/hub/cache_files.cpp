#include "hub/cache.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "base/error.h"

namespace fovea {
namespace {

/// A process may delete the file as it unlocks it, and the next one must then lock a new file.
bool is_still_at(const std::filesystem::path& path, int descriptor) {
  struct stat named {};
  struct stat held {};
  return stat(path.c_str(), &named) == 0 && fstat(descriptor, &held) == 0 && named.st_ino == held.st_ino;
}

}  // namespace

OutputFile open_cache_file(const std::filesystem::path& path, const std::filesystem::path& destination) {
  const std::filesystem::path& last = destination.empty() ? path : destination;
  for (const std::filesystem::path& folder : {path.parent_path(), last.parent_path()}) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) fail_to_write(folder, error, kCacheAdvice);
  }
  return {path, last, kCacheAdvice};
}

OutputFile lock_cache_file(const std::filesystem::path& path, const std::stop_token& stop,
                           const std::function<void()>& while_waiting) {
  for (;;) {
    OutputFile file = open_cache_file(path);
    fchmod(file.descriptor(), 0664);  // as Python does, for a cache that a group shares
    if (flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0) {
      if (is_still_at(path, file.descriptor())) return file;
    } else if (errno != EWOULDBLOCK && errno != EINTR) {
      fail_to_write(path, {errno, std::generic_category()}, kCacheAdvice);
    }
    throw_if_stopped(stop);
    if (while_waiting) while_waiting();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

}  // namespace fovea
