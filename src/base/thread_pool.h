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

  void dispatch(int tasks, const void* closure, Call call);
  /// Runs the last `left` of the tasks until the interruption is due, and returns how many are left then.
  int run_some(int tasks, int left, const void* closure, Call call);
  void work();
  bool take_task();
  void stop_workers();

  Interruption* interruption_ = nullptr;
  std::mutex job_mutex_;
  const void* closure_ = nullptr;
  Call call_ = nullptr;
  int tasks_ = 0;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  // A job ends with its last task, not its last worker, so a worker that is asleep or descheduled delays
  // nobody.
  alignas(64) std::atomic<int> unclaimed_{0};
  alignas(64) std::atomic<int> unfinished_{0};
  alignas(64) std::atomic<std::uint32_t> job_number_{0};
  std::atomic<bool> stopping_{false};
  std::vector<std::thread> workers_;
};

}  // namespace fovea
