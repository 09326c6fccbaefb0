#include "documents/named_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <system_error>

#include "base/error.h"

namespace fovea::documents {

void fail_on_file(std::string_view action, std::string_view name, int code) {
  const std::string message =
      fmt::format("cannot {} {}: {}", action, name, std::generic_category().message(code));
  if (code == ENOSPC || code == EDQUOT || code == EFBIG) throw EngineFailure(message);
  throw Error(message);
}

FileDescriptor above_standard_streams(const FileDescriptor& opened, std::string_view action,
                                      std::string_view name) {
  FileDescriptor moved(opened ? fcntl(opened.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1);
  if (!moved) fail_on_file(action, name);
  return moved;
}

std::size_t NamedFile::size() const {
  struct stat status {};
  if (fstat(descriptor.get(), &status) != 0) fail_on_file("read", name);
  return status.st_size;
}

std::string NamedFile::read(std::size_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  std::size_t done = 0;
  while (done < count) {
    const ssize_t got =
        pread(descriptor.get(), &bytes[done], count - done, static_cast<off_t>(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail_on_file("read", name);
    if (got > 0) done += got;
  }
  bytes.resize(done);
  return bytes;
}

void NamedFile::append(std::string_view bytes) const {
  if (!write_all(descriptor.get(), bytes)) fail_on_file("write", name);
}

}  // namespace fovea::documents
