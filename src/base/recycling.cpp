#include "base/recycling.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <mutex>
#include <new>
#include <thread>
#include <type_traits>

namespace fovea {
namespace {

constexpr std::align_val_t kBlockAlignment{kRecycledAlignment};
constexpr std::size_t kLargestRecycled = std::size_t{1} << 20;
constexpr std::size_t kBytesPerShelf = std::size_t{2} << 20;

/// It is held for a few instructions, where a mutex would cost as much as malloc does.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

struct IdleBlock {
  IdleBlock* next;
};

/// The idle blocks of one size.
struct alignas(kRecycledAlignment) Shelf {
  SpinLock lock;
  IdleBlock* top = nullptr;
  std::size_t bytes = 0;
};

// All threads share the shelves, since any request's thread may run a pass and another may drop its results.
// They are never destroyed, so blocks can come back while the program exits.
static_assert(std::is_trivially_destructible_v<Shelf>);
constinit std::array<Shelf, std::bit_width(kLargestRecycled)> shelves;

bool is_recycled(std::size_t bytes) {
  return kRecycles && bytes <= kLargestRecycled;
}

std::size_t block_size(std::size_t bytes) {
  return std::bit_ceil(std::max(bytes, kRecycledAlignment));
}

}  // namespace

void* take_recycled(std::size_t bytes) {
  if (is_recycled(bytes)) {
    bytes = block_size(bytes);
    Shelf& shelf = shelves[std::countr_zero(bytes)];
    const std::lock_guard lock(shelf.lock);
    if (shelf.top != nullptr) {
      shelf.bytes -= bytes;
      return std::exchange(shelf.top, shelf.top->next);
    }
  }
  return ::operator new(bytes, kBlockAlignment);
}

void recycle(void* block, std::size_t bytes) noexcept {
  if (is_recycled(bytes)) {
    bytes = block_size(bytes);
    Shelf& shelf = shelves[std::countr_zero(bytes)];
    const std::lock_guard lock(shelf.lock);
    if (shelf.bytes < kBytesPerShelf) {
      shelf.bytes += bytes;
      shelf.top = new (block) IdleBlock{shelf.top};
      return;
    }
  }
  ::operator delete(block, kBlockAlignment);
}

}  // namespace fovea
