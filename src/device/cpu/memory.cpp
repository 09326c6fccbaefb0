#include "device/cpu/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <new>

#include "base/error.h"
#include "base/huge_pages.h"
#include "base/numbers.h"

namespace fovea::cpu {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kArenaMapping = std::size_t{256} << 20;
constexpr std::size_t kSmallestPooled = std::size_t{64} << 10;

/// Aligned by hand, since glibc's aligned allocation bypasses its caches and slows a small model's decode
/// step.
Memory heap_memory(std::size_t bytes) {
  std::size_t space = bytes + kCacheLine;
  const auto owner = std::make_shared_for_overwrite<std::byte[]>(space);
  void* start = owner.get();
  return {owner, static_cast<std::byte*>(std::align(kCacheLine, bytes, start, space))};
}

}  // namespace

Memory map_memory(std::size_t bytes) {
  const std::size_t mapped = bytes + kHugePage;
  void* address = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    throw EngineFailure(fmt::format("out of memory: cannot get {} MB more", mapped >> 20));
  void* start = address;
  std::size_t space = mapped;
  std::align(kHugePage, bytes, start, space);
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return {static_cast<std::byte*>(start), [address, mapped](std::byte*) { munmap(address, mapped); }};
}

Memory exact_memory(std::size_t bytes) {
  return bytes < kHugePage ? heap_memory(bytes) : map_memory(bytes);
}

Memory Arena::take(std::size_t bytes) {
  bytes = round_up(bytes, kCacheLine);
  if (used_ + bytes > size_) {
    const std::size_t size = std::max(bytes, kArenaMapping);
    mapping_ = map_memory(size);
    size_ = size;
    used_ = 0;
  }
  Memory piece(mapping_, mapping_.get() + used_);
  used_ += bytes;
  return piece;
}

Memory BufferPool::take(std::size_t bytes) {
  if (bytes < kSmallestPooled) return heap_memory(bytes);
  bytes = round_up(bytes, std::bit_floor(bytes) / 4);
  Memory buffer;
  {
    const std::lock_guard lock(mutex_);
    if (const auto fit = idle_.lower_bound(bytes); fit != idle_.end() && fit->first < 2 * bytes) {
      bytes = fit->first;
      buffer = std::move(idle_.extract(fit).mapped());
      idle_bytes_ -= bytes;
    }
  }
  if (!buffer) buffer = exact_memory(bytes);
  return {buffer.get(),
          [pool = shared_from_this(), bytes, buffer](std::byte*) { pool->give_back(bytes, buffer); }};
}

void BufferPool::keep_up_to(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  most_idle_bytes_ = std::max(most_idle_bytes_, bytes);
}

void BufferPool::give_back(std::size_t bytes, Memory buffer) {
  const std::lock_guard lock(mutex_);
  // Starting afresh drops the sizes that earlier, differently shaped work left behind.
  if (idle_bytes_ + bytes > most_idle_bytes_) {
    idle_.clear();
    idle_bytes_ = 0;
  }
  try {
    idle_.emplace(bytes, std::move(buffer));
    idle_bytes_ += bytes;
  } catch (const std::bad_alloc&) {
    // A deleter must not throw. The buffer goes back to the system, which needs it.
  }
}

}  // namespace fovea::cpu
