#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace fovea {
namespace {

[[noreturn]] void fail_with_errno(const std::filesystem::path& path) {
  const int code = errno;
  fail("cannot read {}: {}", path.string(), std::generic_category().message(code));
}

class Descriptor {
 public:
  explicit Descriptor(const std::filesystem::path& path) : number_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (number_ < 0) fail_with_errno(path);
  }
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  const Descriptor file(path);
  struct stat status {};
  if (fstat(file.number(), &status) != 0) fail_with_errno(path);
  if (!S_ISREG(status.st_mode)) fail("cannot read {}: not a regular file", path.string());
  size_ = static_cast<std::size_t>(status.st_size);
  if (size_ == 0) return;
  void* address = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (address == MAP_FAILED) fail_with_errno(path);
  data_ = static_cast<std::byte*>(address);
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) munmap(data_, size_);
}

void MappedFile::release(std::span<const std::byte> range) const {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const auto offset = static_cast<std::size_t>(range.data() - data_);
  madvise(data_ + offset / page * page, range.size() + offset % page, MADV_DONTNEED);
}

std::string read_file(const std::filesystem::path& path, std::size_t max_bytes) {
  const Descriptor file(path);
  std::string contents;
  std::string piece(std::size_t{1} << 16, '\0');
  while (true) {
    const ssize_t count = read(file.number(), piece.data(), piece.size());
    if (count == 0) return contents;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno(path);
    contents.append(piece.data(), static_cast<std::size_t>(count));
    if (contents.size() > max_bytes)
      fail("{} is larger than the limit of {} bytes", path.string(), max_bytes);
  }
}

}  // namespace fovea
