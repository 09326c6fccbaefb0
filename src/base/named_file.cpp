#include "base/named_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <system_error>

#include "base/error.h"

namespace fovea {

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

struct stat NamedFile::status() const {
  struct stat now {};
  if (fstat(descriptor.get(), &now) != 0) fail_on_file("read", name);
  return now;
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

NamedFile regular_file(int descriptor) {
  NamedFile file{FileDescriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)), "the file"};
  if (!file.descriptor) fail_on_file("open", file.name);
  if (!S_ISREG(file.status().st_mode)) throw Error("not a regular file");
  return file;
}

NamedFile open_regular_file(const std::filesystem::path& path) {
  // O_NONBLOCK keeps it from waiting for a FIFO's writer before it can refuse the FIFO.
  const FileDescriptor opened(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!opened) fail_on_file("open", "the file");
  return regular_file(opened.get());
}

NamedFile file_in_memory(std::string_view bytes) {
  constexpr const char* kName = "a temporary file";
  NamedFile file{above_standard_streams(FileDescriptor(memfd_create("fovea", MFD_CLOEXEC)), "make", kName),
                 kName};
  file.append(bytes);
  return file;
}

}  // namespace fovea
