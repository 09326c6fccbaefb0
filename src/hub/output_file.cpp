#include "hub/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.h"

namespace fovea {

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open_for_writing(path_)) {}

OutputFile::~OutputFile() {
  close(descriptor_);
}

void OutputFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to_write(path_);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void OutputFile::clear() {
  if (ftruncate(descriptor_, 0) != 0) fail_to_write(path_);
}

void OutputFile::rename_to(const std::filesystem::path& destination) {
  std::error_code error;
  std::filesystem::create_directories(destination.parent_path(), error);
  if (error) fail_to_write(destination, error);
  if (fsync(descriptor_) != 0) fail_to_write(path_);
  if (std::rename(path_.c_str(), destination.c_str()) != 0) fail_to_write(destination);
}

int open_for_writing(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (error) fail_to_write(path.parent_path(), error);
  const int descriptor = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_to_write(path);
  return descriptor;
}

void fail_to_write(const std::filesystem::path& path) {
  fail_to_write(path, std::error_code(errno, std::generic_category()));
}

void fail_to_write(const std::filesystem::path& path, std::error_code error) {
  const bool full = error.value() == ENOSPC || error.value() == EDQUOT;
  fail("cannot write {}: {}; {}set HF_HOME to keep models elsewhere", path.string(), error.message(),
       full ? "free some space and try again, or " : "");
}

}  // namespace fovea
