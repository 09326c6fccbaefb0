#pragma once

#include <atomic>
#include <optional>
#include <stop_token>

#include "base/gate.h"
#include "base/stopwatch.h"
#include "base/thread_pool.h"

namespace fovea {

/// Gives the devices and their threads to one piece of work at a time, first come, first served.
class DeviceLock {
 public:
  /// Held for a decode step, which runs to its end.
  class Uninterrupted {
   public:
    explicit Uninterrupted(DeviceLock& lock) : lock_(lock), permit_(lock.gate_, {}) {}
    ~Uninterrupted() { lock_.last_step_seconds_ = clock_.seconds(); }

   private:
    DeviceLock& lock_;
    Gate::Permit permit_;
    Stopwatch clock_;
  };

  /// Held for long work, such as a prefill chunk or a vision tower. Between two of the pool's tasks it yields
  /// to whoever waits, which keeps inter-token latency low. It throws Cancelled there if a stop is requested.
  class TimeSliced final : ThreadPool::Interruption {
   public:
    TimeSliced(DeviceLock& lock, ThreadPool& pool, std::stop_token stop);
    ~TimeSliced() override;

   private:
    bool is_due() const override;
    void interrupt() override;
    void acquire();
    void release();

    DeviceLock& lock_;
    ThreadPool& pool_;
    std::stop_token stop_;
    std::optional<Gate::Permit> permit_;
    Stopwatch time_slice_;
  };

  bool is_held() const { return gate_.is_full(); }
  double last_step_seconds() const { return last_step_seconds_; }

 private:
  Gate gate_{1};
  std::atomic<double> last_step_seconds_ = 0;
};

}  // namespace fovea
