#include "hub/file_lock.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>
#include <utility>

#include "base/error.h"
#include "hub/output_file.h"

namespace fovea {
namespace {

/// A holder may remove the file as it lets go. Whoever comes next then locks a new one.
bool is_still_at(const std::filesystem::path& path, int descriptor) {
  struct stat named {};
  struct stat held {};
  return stat(path.c_str(), &named) == 0 && fstat(descriptor, &held) == 0 && named.st_ino == held.st_ino;
}

}  // namespace

// Delegating makes the destructor close the file if the wait ends in an exception.
FileLock::FileLock(const std::filesystem::path& path, const std::stop_token& stop,
                   const std::function<void()>& while_waiting)
    : FileLock(open_for_writing(path)) {
  for (;;) {
    fchmod(descriptor_, 0664);  // as Python does, for a cache that a group shares
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) {
      if (is_still_at(path, descriptor_)) return;
      close(std::exchange(descriptor_, open_for_writing(path)));
    } else if (errno != EWOULDBLOCK && errno != EINTR) {
      fail_to_write(path);
    }
    throw_if_stopped(stop);
    if (while_waiting) while_waiting();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

FileLock::~FileLock() {
  close(descriptor_);
}

}  // namespace fovea
