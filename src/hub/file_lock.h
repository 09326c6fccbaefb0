#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>

namespace fovea {

/// An flock on a file, which excludes other threads, other processes and huggingface_hub.
class FileLock {
 public:
  /// Creates the file and waits for it, calling `while_waiting` several times a second.
  FileLock(const std::filesystem::path& path, const std::stop_token& stop,
           const std::function<void()>& while_waiting = {});
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

 private:
  explicit FileLock(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

}  // namespace fovea
