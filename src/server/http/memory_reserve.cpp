#include "server/http/memory_reserve.h"

#include <sys/mman.h>

#include <atomic>
#include <cstddef>
#include <exception>
#include <new>

namespace fovea::server {
namespace {

class Reserve {
 public:
  bool fill() {
    if (memory_ != nullptr) return true;
    void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return false;
    if (void* other = memory_.exchange(memory)) munmap(other, kBytes);
    return true;
  }

  /// False if it is empty.
  bool give_up() {
    void* memory = memory_.exchange(nullptr);
    return memory != nullptr && munmap(memory, kBytes) == 0;
  }

 private:
  /// Destroying a JSON tree takes 16 bytes for each value, and a request may bring a million.
  static constexpr std::size_t kBytes = std::size_t{32} << 20;

  std::atomic<void*> memory_ = nullptr;
};

constinit Reserve for_carrying_on;  // the first to fail may be a destructor
constinit Reserve for_unwinding;

struct OutOfMemory : std::bad_alloc {
  const char* what() const noexcept override { return "out of memory"; }
};

/// Operator new tries again if this returns.
void on_failed_allocation() {
  if (for_carrying_on.give_up()) return;
  if (for_unwinding.give_up() && std::uncaught_exceptions() > 0) return;
  throw OutOfMemory();
}

}  // namespace

bool keep_memory_reserve() {
  std::set_new_handler(on_failed_allocation);
  return for_unwinding.fill() && for_carrying_on.fill();
}

}  // namespace fovea::server
