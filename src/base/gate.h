#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <stop_token>

namespace fovea {

/// A FIFO counting semaphore whose waits can be cancelled.
class Gate {
 public:
  explicit Gate(int permits) : free_permits_(permits) {}

  /// Holds one permit for its lifetime.
  class Permit {
   public:
    /// Waits for a permit. Throws Cancelled if a stop is requested first.
    Permit(Gate& gate, const std::stop_token& stop);
    ~Permit();
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;

   private:
    Gate& gate_;
  };

  // Both are cheap enough for an inner loop.
  bool is_full() const { return free_permits_.load(std::memory_order_relaxed) == 0; }
  bool has_queue() const { return has_queue_.load(std::memory_order_relaxed); }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<const Permit*> queue_;
  std::atomic<bool> has_queue_ = false;
  std::atomic<int> free_permits_;
};

}  // namespace fovea
