#include "base/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/task_log.h"

namespace fovea {
namespace {

// Longer than the serial work between two jobs of a decode step, sampling included.
constexpr std::chrono::microseconds kSpinTime{1000};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

template <typename Condition>
bool spin_briefly(const Condition& done) {
  for (int i = 0; i < 256; ++i) {
    if (done()) return true;
    relax();
  }
  return false;
}

template <typename Condition>
bool spin_until(const Condition& done) {
  // Most waits are shorter than a look at the clock is worth.
  if (spin_briefly(done)) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    // With more threads than cores, the thread being waited for needs this one's core.
    std::this_thread::yield();
    if (spin_briefly(done)) return true;
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

/// The tasks from `next` to `end`. They share a word, so that one addition both claims a task and tells
/// whether it exists.
struct TaskRange {
  int next;
  int end;

  static TaskRange of(std::uint64_t word) {
    return {static_cast<int>(word & 0xFFFFFFFF), static_cast<int>(word >> 32)};
  }
  std::uint64_t word() const { return static_cast<std::uint64_t>(end) << 32 | next; }
  bool empty() const { return next >= end; }
};

}  // namespace

/// Where one thread waits. Waking a thread that is awake costs one read.
class alignas(64) ThreadPool::Waiter {
 public:
  template <typename Condition>
  void wait_until(const Condition& done) {
    while (!spin_until(done)) {
      asleep_ = 1;
      if (!done()) asleep_.wait(1);
      asleep_ = 0;
    }
  }

  void wake() {
    if (asleep_ == 1 && asleep_.exchange(0) == 1) asleep_.notify_one();
  }

 private:
  std::atomic<int> asleep_ = 0;
};

ThreadPool::ThreadPool(int threads) : waiters_(std::max(threads, 1)) {
  try {
    for (int i = 1; i < threads; ++i) workers_.emplace_back([this, i] { work(i); });
  } catch (const std::system_error& error) {
    stop_workers();
    throw EngineFailure(fmt::format("cannot start {} threads ({})", threads, error.what()),
                        {remedy::lower(Setting::threads)});
  } catch (...) {
    stop_workers();
    throw;
  }
}

ThreadPool::~ThreadPool() {
  stop_workers();
}

void ThreadPool::stop_workers() {
  stopping_ = true;
  for (Waiter& waiter : waiters_) waiter.wake();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::dispatch(int tasks, const void* closure, Call call) {
  if (TaskLog* log = TaskLog::current(); log != nullptr && tasks > 0)
    return log->run_job(*this, tasks, [&](int task) { call(closure, task); });
  for (int first = 0; first < tasks; first = run_some(first, tasks, closure, call)) heed_interruption();
}

int ThreadPool::run_some(int first, int tasks, const void* closure, Call call) {
  const std::lock_guard lock(job_mutex_);
  closure_ = closure;
  call_ = call;
  unclaimed_ = TaskRange{first + 1, tasks}.word();
  wake_followers(0, tasks);

  int own = 0;
  int end = tasks;
  for (int task = first; task >= 0; task = claim_task()) {
    run_task(task);
    ++own;
    if (interruption_ != nullptr && interruption_->is_due()) {
      end = std::min(tasks, TaskRange::of(unclaimed_.exchange(0)).next);
      break;
    }
  }
  left_to_workers_ += end - first - own;
  waiters_.front().wait_until([this] { return done_by_workers_ == left_to_workers_; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return end;
}

void ThreadPool::work(int thread) {
  while (!stopping_) {
    waiters_[thread].wait_until([&] {
      const TaskRange job = TaskRange::of(unclaimed_);
      return (!job.empty() && thread < job.end) || stopping_;
    });
    const TaskRange claimed = TaskRange::of(unclaimed_++);
    if (claimed.empty()) continue;
    wake_followers(thread, claimed.end);
    std::uint32_t done = 0;
    for (int task = claimed.next; task >= 0; task = claim_task(), ++done) run_task(task);
    done_by_workers_ += done;
    waiters_.front().wake();
  }
}

/// Each thread wakes two more, so 64 are up after six steps and none makes more than two system calls.
void ThreadPool::wake_followers(int thread, int tasks) {
  for (const int follower : {2 * thread + 1, 2 * thread + 2}) {
    if (follower < tasks && follower < std::ssize(waiters_)) waiters_[follower].wake();
  }
}

int ThreadPool::claim_task() {
  // Reading first spares the others a write that would claim nothing.
  if (TaskRange::of(unclaimed_).empty()) return -1;
  const TaskRange left = TaskRange::of(unclaimed_++);
  return left.empty() ? -1 : left.next;
}

void ThreadPool::run_task(int task) {
  try {
    // The job's fields are read only after a claim, which keeps that job from ending.
    call_(closure_, task);
  } catch (...) {
    const std::lock_guard lock(failure_mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace fovea
