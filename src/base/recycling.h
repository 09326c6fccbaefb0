#pragma once

// Memory for the short-lived lists and handles of a forward pass, so that a warm pass never calls the heap.

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace fovea {

constexpr std::size_t kRecycledAlignment = 64;

#if defined(__SANITIZE_ADDRESS__)
/// AddressSanitizer sees misuse only of memory that comes from its heap and goes back there.
constexpr bool kRecycles = false;
#else
constexpr bool kRecycles = true;
#endif

/// Uninitialised memory. Any thread may give it back, at any time, with the size that was asked for.
/// Blocks of up to 1 MB then wait for reuse, at most 2 MB for each power of two.
void* take_recycled(std::size_t bytes);
void recycle(void* block, std::size_t bytes) noexcept;

template <typename T>
struct RecyclingAllocator {
  using value_type = T;

  RecyclingAllocator() = default;
  template <typename Other>
  RecyclingAllocator(const RecyclingAllocator<Other>&) {}

  T* allocate(std::size_t count) {
    static_assert(alignof(T) <= kRecycledAlignment);
    return static_cast<T*>(take_recycled(count * sizeof(T)));
  }
  void deallocate(T* block, std::size_t count) { recycle(block, count * sizeof(T)); }

  friend bool operator==(RecyclingAllocator, RecyclingAllocator) { return true; }
};

template <typename T>
using ScratchVector = std::vector<T, RecyclingAllocator<T>>;

template <typename T, typename... Arguments>
std::shared_ptr<T> make_recycled(Arguments&&... arguments) {
  return std::allocate_shared<T>(RecyclingAllocator<T>(), std::forward<Arguments>(arguments)...);
}

}  // namespace fovea
