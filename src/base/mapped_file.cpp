#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/named_file.h"

namespace fovea {
namespace {

[[noreturn]] void fail_with_errno(const std::filesystem::path& path) {
  const int code = errno;
  fail("cannot read {}: {}", path.string(), std::generic_category().message(code));
}

FileDescriptor open_for_reading(const std::filesystem::path& path) {
  FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail_with_errno(path);
  return file;
}

}  // namespace

// MappedFile::Origin has a member of one of these types, so they cannot be in the unnamed namespace.
namespace mapping {

/// A signal handler may take it, since no thread reads a mapping while it holds the lock.
class SpinLock {
 public:
  void lock() {
    while (taken_.test_and_set(std::memory_order_acquire)) {
    }
  }
  void unlock() { taken_.clear(std::memory_order_release); }

 private:
  std::atomic_flag taken_;
};

/// Turns a mapping into zeros at its first SIGBUS. The handler is installed only while there are guards, and
/// passes any other SIGBUS on to the program's own.
class BusErrorGuard {
 public:
  BusErrorGuard(std::byte* data, std::size_t size) : data_(data), size_(size) {
    const std::lock_guard locked(guards_lock);
    next_ = std::exchange(first_guard, this);
    if (next_ != nullptr) return;
    struct sigaction action {};
    action.sa_sigaction = handle;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGBUS, &action, &earlier_action);
  }

  ~BusErrorGuard() {
    const std::lock_guard locked(guards_lock);
    BusErrorGuard** link = &first_guard;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
    if (first_guard == nullptr) sigaction(SIGBUS, &earlier_action, nullptr);
  }

  BusErrorGuard(const BusErrorGuard&) = delete;
  BusErrorGuard& operator=(const BusErrorGuard&) = delete;

  bool has_faulted() const { return has_faulted_; }

 private:
  static bool repair(const std::byte* address) {
    const std::lock_guard locked(guards_lock);
    for (BusErrorGuard* guard = first_guard; guard != nullptr; guard = guard->next_) {
      if (address < guard->data_ || address >= guard->data_ + guard->size_) continue;
      guard->has_faulted_ = true;
      return mmap(guard->data_, guard->size_, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
             MAP_FAILED;
    }
    return false;
  }

  static void handle(int number, siginfo_t* info, void* context) {
    if (info->si_code == BUS_ADRERR && repair(static_cast<const std::byte*>(info->si_addr))) return;
    if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
      sigaction(number, &earlier_action, nullptr);
      raise(number);
    } else if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
      earlier_action.sa_sigaction(number, info, context);
    } else {
      earlier_action.sa_handler(number);
    }
  }

  static inline SpinLock guards_lock;
  static inline BusErrorGuard* first_guard = nullptr;
  static inline struct sigaction earlier_action {};

  std::byte* data_;
  std::size_t size_;
  BusErrorGuard* next_;
  std::atomic<bool> has_faulted_ = false;
};

}  // namespace mapping

struct MappedFile::Origin {
  explicit Origin(const std::filesystem::path& file_path) : path(file_path) {}

  struct stat status() const {
    struct stat now {};
    if (fstat(file.get(), &now) != 0) fail_with_errno(path);
    return now;
  }

  std::filesystem::path path;
  FileDescriptor file = open_for_reading(path);
  struct stat opened = status();
  std::optional<mapping::BusErrorGuard> guard;
};

MappedFile::MappedFile(const std::filesystem::path& path) : origin_(std::make_unique<Origin>(path)) {
  const struct stat& status = origin_->opened;
  if (!S_ISREG(status.st_mode)) fail("cannot read {}: not a regular file", path.string());
  size_ = static_cast<std::size_t>(status.st_size);
  if (size_ == 0) return;
  void* address = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, origin_->file.get(), 0);
  if (address == MAP_FAILED) fail_with_errno(path);
  data_ = static_cast<std::byte*>(address);
  origin_->guard.emplace(data_, size_);
}

MappedFile::~MappedFile() {
  origin_->guard.reset();
  if (data_ != nullptr) munmap(data_, size_);
}

void MappedFile::require_unchanged() const {
  const std::string path = origin_->path.string();
  if (version_of(origin_->status()) != version_of(origin_->opened))
    fail("{} changed while it was being read; try again once it is complete", path);
  if (origin_->guard && origin_->guard->has_faulted()) fail("cannot read {}: input/output error", path);
}

void MappedFile::release(std::span<const std::byte> range) const {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const auto offset = static_cast<std::size_t>(range.data() - data_);
  madvise(data_ + offset / page * page, range.size() + offset % page, MADV_DONTNEED);
}

std::string read_file(const std::filesystem::path& path, std::size_t max_bytes) {
  const FileDescriptor file = open_for_reading(path);
  std::optional<std::string> contents = read_all(file.get(), max_bytes);
  if (!contents) fail_with_errno(path);
  if (contents->size() > max_bytes) fail("{} is larger than the limit of {} bytes", path.string(), max_bytes);
  return std::move(*contents);
}

}  // namespace fovea
