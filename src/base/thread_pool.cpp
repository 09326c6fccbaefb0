#include "base/thread_pool.h"

#include <chrono>
#include <system_error>
#include <utility>

#include "base/error.h"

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
bool spin_until(const Condition& done) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
      relax();
    }
    // With more threads than cores, the thread being waited for needs this one's core.
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

ThreadPool::ThreadPool(int threads) {
  try {
    for (int i = 1; i < threads; ++i) workers_.emplace_back([this] { work(); });
  } catch (const std::system_error& error) {
    stop_workers();
    fail("cannot start {} threads ({}); lower -t", threads, error.what());
  }
}

ThreadPool::~ThreadPool() {
  stop_workers();
}

void ThreadPool::stop_workers() {
  stopping_ = true;
  ++job_number_;
  job_number_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::dispatch(int tasks, const void* closure, Call call) {
  if (tasks <= 0) return;
  const std::lock_guard lock(job_mutex_);
  closure_ = closure;
  call_ = call;
  tasks_ = tasks;
  unfinished_ = tasks;
  unclaimed_ = tasks;
  ++job_number_;
  job_number_.notify_all();

  take_tasks();
  if (!spin_until([this] { return unfinished_ == 0; })) {
    for (int left = unfinished_; left != 0; left = unfinished_) unfinished_.wait(left);
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::work() {
  std::uint32_t seen = 0;
  while (!stopping_) {
    if (!spin_until([&] { return job_number_ != seen; })) job_number_.wait(seen);
    seen = job_number_;
    take_tasks();
  }
}

void ThreadPool::take_tasks() {
  // The job's fields are read only after a claim, which keeps that job from ending.
  for (int left = unclaimed_--; left > 0; left = unclaimed_--) {
    try {
      call_(closure_, tasks_ - left);
    } catch (...) {
      const std::lock_guard lock(failure_mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    if (--unfinished_ == 0) unfinished_.notify_one();
  }
}

}  // namespace fovea
