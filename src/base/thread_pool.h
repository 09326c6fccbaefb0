#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace fovea {

/// Runs numbered tasks on a fixed set of threads, the caller's included.
/// Workers spin briefly between jobs, so a hand-off takes under a microsecond, and then sleep.
/// A job of n tasks involves only the first n threads. Each takes the next task when it is free.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return static_cast<int>(workers_.size()) + 1; }

  /// Calls body(task) for each task in [0, tasks), and rethrows the first exception.
  /// Jobs from several threads take turns. A task must not start a job.
  template <typename Body>
  void run(int tasks, const Body& body) {
    if (tasks == 1) return body(0);
    dispatch(tasks, &body, [](const void* closure, int task) { (*static_cast<const Body*>(closure))(task); });
  }

  /// Lets a long job pause between two tasks. Both functions are called on the job's own thread.
  class Interruption {
   public:
    virtual ~Interruption() = default;
    virtual bool is_due() const = 0;
    /// No task is running, and other threads may run jobs meanwhile. Throwing ends the job.
    virtual void interrupt() = 0;
  };

  /// For the jobs that follow, which must all come from this thread; null for none.
  void set_interruption(Interruption* interruption) { interruption_ = interruption; }

  /// Pauses here if that is due, for work that does not run as tasks.
  void heed_interruption() {
    if (interruption_ != nullptr && interruption_->is_due()) interruption_->interrupt();
  }

 private:
  using Call = void (*)(const void*, int);

  class Waiter;

  void dispatch(int tasks, const void* closure, Call call);
  /// Runs the tasks from `first` on until the interruption is due, and returns the first that is left.
  int run_some(int first, int tasks, const void* closure, Call call);
  void work(int thread);
  void wake_followers(int thread, int tasks);
  /// Negative if none is left.
  int claim_task();
  void run_task(int task);
  void stop_workers();

  std::vector<Waiter> waiters_;  ///< the first is for a job's own thread
  std::vector<std::thread> workers_;
  std::atomic<bool> stopping_{false};

  // Each group is a cache line: what a job's own thread uses, what starts a job, and what ends it.
  alignas(64) std::mutex job_mutex_;
  Interruption* interruption_ = nullptr;
  std::uint32_t left_to_workers_ = 0;  ///< the tasks of all jobs so far

  alignas(64) std::atomic<std::uint64_t> unclaimed_{0};  ///< the next task, and above it their number
  const void* closure_ = nullptr;
  Call call_ = nullptr;

  // A job ends with its last task, not its last worker, so a worker that is asleep or descheduled delays
  // nobody.
  alignas(64) std::atomic<std::uint32_t> done_by_workers_{0};
  std::exception_ptr failure_;
  std::mutex failure_mutex_;
};

}  // namespace fovea
