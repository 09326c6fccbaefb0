#include "server/media/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace fovea::server {
namespace {

namespace fs = std::filesystem;

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

[[noreturn]] void fail_as_absent() {
  throw Error("there is no such file under --media-path");
}

[[noreturn]] void fail_with_errno() {
  throw Error("cannot read the file: " + std::generic_category().message(errno));
}

/// The way from `root` to the file, free of links and dots.
fs::path way_down(const fs::path& root, const std::string& name) {
  std::error_code failure;
  const fs::path file = fs::canonical((root / name).lexically_normal(), failure);
  if (failure || name.find('\0') != std::string::npos) fail_as_absent();
  fs::path way = file.lexically_relative(root);
  if (way.empty() || *way.begin() == "..") fail_as_absent();
  return way;
}

/// Follows no link, in case one has appeared since the way was found, and does not wait for a pipe's writer.
Descriptor open_step_by_step(const fs::path& root, const fs::path& way) {
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
  Descriptor place(open(root.c_str(), kFlags));
  for (const fs::path& step : way) {
    if (place.get() >= 0) place = Descriptor(openat(place.get(), step.c_str(), kFlags));
  }
  if (place.get() < 0) fail_with_errno();
  return place;
}

}  // namespace

std::string read_file_under(const fs::path& folder, const std::string& name, std::size_t max_bytes,
                            const std::function<void(std::size_t)>& on_size) {
  std::error_code failure;
  const fs::path root = fs::canonical(folder, failure);
  if (failure) fail_as_absent();
  const Descriptor file = open_step_by_step(root, way_down(root, name));

  struct stat status {};
  if (fstat(file.get(), &status) != 0) fail_with_errno();
  if (!S_ISREG(status.st_mode)) throw Error("it is not a regular file");
  if (std::cmp_greater(status.st_size, max_bytes)) {
    fail("the file is larger than the limit of {} bytes", max_bytes);
  }
  on_size(status.st_size);
  std::string bytes(status.st_size, '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = read(file.get(), bytes.data() + done, bytes.size() - done);
    if (count == 0) throw Error("the file shrank while it was read");
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count > 0) done += count;
  }
  return bytes;
}

}  // namespace fovea::server
