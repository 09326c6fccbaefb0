#include "checkpoint/hub/file_lock.h"

#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "base/error.h"
#include "checkpoint/hub/output_file.h"

namespace fovea {

// Delegating makes the destructor close the file if the wait ends in an exception.
FileLock::FileLock(const std::filesystem::path& path, const std::stop_token& stop,
                   const std::function<void()>& while_waiting)
    : FileLock(open_for_writing(path)) {
  while (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK && errno != EINTR) fail_to_write(path);
    throw_if_stopped(stop);
    if (while_waiting) while_waiting();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

FileLock::~FileLock() {
  close(descriptor_);
}

}  // namespace fovea
