#pragma once

// Makes operator new and anonymous mappings fail to order.

#include <cstdint>
#include <functional>
#include <string>

namespace fovea::test {

enum class Shortage : std::uint8_t {
  once,     ///< one allocation fails
  lasting,  ///< so does every later one of that thread
};

/// While it lives, the allocation with this number fails. Those of all threads count, from 0.
class FailingHeap {
 public:
  FailingHeap(long allocation, Shortage shortage);
  ~FailingHeap();
  FailingHeap(const FailingHeap&) = delete;
  FailingHeap& operator=(const FailingHeap&) = delete;

  /// Whether the newest one got as far as its allocation.
  static bool has_struck();
  /// The functions that asked for that allocation.
  static std::string callers();
};

/// While it lives, this thread's allocations neither count nor fail.
class Spared {
 public:
  Spared();
  ~Spared();
  Spared(const Spared&) = delete;
  Spared& operator=(const Spared&) = delete;
};

/// Calls `attempt` with rising numbers until its FailingHeap no longer strikes, or the test fails. It takes
/// every `stride`-th number, or all of them if FOVEA_TEST_EVERY_ALLOCATION is set.
void sweep(int stride, const std::function<void(long allocation)>& attempt);

}  // namespace fovea::test
