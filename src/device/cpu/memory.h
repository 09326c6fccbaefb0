#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>

namespace fovea::cpu {

/// Aligned to a cache line.
using Memory = std::shared_ptr<std::byte>;

template <typename T>
T* as(const Memory& memory) {
  return reinterpret_cast<T*>(memory.get());
}

/// Zeroed memory straight from the system, committed as it is touched, in huge pages where it can be.
Memory map_memory(std::size_t bytes);

/// Uninitialised memory that goes back to the system when it is dropped.
Memory exact_memory(std::size_t bytes);

/// Zeroed memory for weights, cut from large mappings so that small matrices share huge pages.
class Arena {
 public:
  Memory take(std::size_t bytes);

 private:
  Memory mapping_;
  std::size_t used_ = 0;
  std::size_t size_ = 0;
};

/// Uninitialised memory for activations. Buffers come back here when dropped, so a warm forward pass has no
/// page faults.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  static constexpr std::size_t kUsualIdleBytes = std::size_t{64} << 20;

  Memory take(std::size_t bytes);

  /// How much idle memory may wait here for reuse.
  void keep_up_to(std::size_t bytes);

 private:
  void give_back(std::size_t bytes, Memory buffer);

  std::mutex mutex_;
  std::multimap<std::size_t, Memory> idle_;
  std::size_t idle_bytes_ = 0;
  std::size_t most_idle_bytes_ = kUsualIdleBytes;
};

}  // namespace fovea::cpu
