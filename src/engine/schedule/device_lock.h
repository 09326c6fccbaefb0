#pragma once

#include <atomic>
#include <optional>
#include <stop_token>

#include "base/gate.h"
#include "base/stopwatch.h"
#include "base/thread_pool.h"

namespace fovea {

/// Gives the device and its threads to one piece of work at a time.
class Turns {
 public:
  explicit Turns(ThreadPool& pool) : pool_(pool) {}

  /// For a pass that streams wait for. It runs to its end.
  class Short {
   public:
    explicit Short(Turns& turns) : turns_(turns), pass_(turns.gate_, {}) {}
    ~Short() { turns_.short_seconds_ = clock_.seconds(); }

   private:
    Turns& turns_;
    Gate::Pass pass_;
    Stopwatch clock_;
  };

  /// For work of any length. Between two tasks of an operation, it steps aside for whoever waits, and throws
  /// Cancelled if a stop is requested.
  class Long final : ThreadPool::Interruption {
   public:
    Long(Turns& turns, std::stop_token stop);
    ~Long() override;

   private:
    bool is_due() const override;
    void interrupt() override;
    void enter();
    void leave();

    Turns& turns_;
    std::stop_token stop_;
    std::optional<Gate::Pass> pass_;
    Stopwatch slice_;
  };

  /// How long the last short turn took.
  double short_seconds() const { return short_seconds_; }

 private:
  ThreadPool& pool_;
  Gate gate_{1};
  std::atomic<double> short_seconds_ = 0;
};

}  // namespace fovea
