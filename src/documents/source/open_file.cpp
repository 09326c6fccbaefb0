#include "documents/source/open_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace fovea::documents {
namespace {

[[noreturn]] void fail_to(std::string_view action, int code = errno) {
  fail("cannot {}: {}", action, std::generic_category().message(code));
}

struct stat status_of_open_file(int descriptor) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) fail_to("read the file");
  return status;
}

int create_nameless_file() {
#ifdef MFD_CLOEXEC
  if (const int descriptor = memfd_create("document", MFD_CLOEXEC); descriptor >= 0) return descriptor;
#endif
  std::error_code unset;
  std::string name = (std::filesystem::temp_directory_path(unset) / "fovea-XXXXXX").string();
  const int descriptor = mkstemp(name.data());
  if (descriptor >= 0) unlink(name.c_str());
  return descriptor;
}

}  // namespace

OpenFile::OpenFile(int descriptor, std::string_view action) {
  if (descriptor < 0) fail_to(action);
  descriptor_ = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  const int code = errno;
  ::close(descriptor);
  if (descriptor_ < 0) fail_to(action, code);
}

OpenFile OpenFile::regular(const std::filesystem::path& path) {
  OpenFile file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), "open the file");
  if (!S_ISREG(status_of_open_file(file.descriptor_).st_mode)) throw Error("not a regular file");
  return file;
}

OpenFile OpenFile::holding(std::string_view bytes) {
  OpenFile file(create_nameless_file(), "make a temporary file");
  file.write_all(bytes);
  return file;
}

std::pair<OpenFile, OpenFile> OpenFile::pipe() {
  int ends[2];
  return both(pipe2(ends, O_CLOEXEC), ends, "make a pipe");
}

std::pair<OpenFile, OpenFile> OpenFile::socket_pair() {
  int ends[2];
  return both(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), ends, "make a socket");
}

std::pair<OpenFile, OpenFile> OpenFile::both(int result, int (&ends)[2], std::string_view action) {
  if (result != 0) fail_to(action);
  try {
    OpenFile first(std::exchange(ends[0], -1), action);
    return {std::move(first), OpenFile(std::exchange(ends[1], -1), action)};
  } catch (const Error&) {
    if (ends[1] >= 0) ::close(ends[1]);
    throw;
  }
}

void OpenFile::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_to("write a temporary file");
    if (count > 0) bytes.remove_prefix(count);
  }
}

void OpenFile::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

std::size_t OpenFile::size() const {
  return status_of_open_file(descriptor_).st_size;
}

std::string OpenFile::bytes_at(std::uint64_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  std::size_t done = 0;
  while (done < count) {
    const ssize_t more =
        pread(descriptor_, bytes.data() + done, count - done, static_cast<off_t>(offset + done));
    if (more == 0) break;
    if (more < 0 && errno != EINTR) fail_to("read the file");
    if (more > 0) done += more;
  }
  bytes.resize(done);
  return bytes;
}

}  // namespace fovea::documents
