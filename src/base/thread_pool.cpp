#include "base/thread_pool.h"

#include <algorithm>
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
  for (int left = tasks; left > 0; left = run_some(tasks, left, closure, call)) heed_interruption();
}

int ThreadPool::run_some(int tasks, int left, const void* closure, Call call) {
  const std::lock_guard lock(job_mutex_);
  closure_ = closure;
  call_ = call;
  tasks_ = tasks;
  unfinished_ = left;
  unclaimed_ = left;
  ++job_number_;
  job_number_.notify_all();

  int put_off = 0;
  while (take_task()) {
    if (interruption_ == nullptr || !interruption_->is_due()) continue;
    put_off = std::max(0, unclaimed_.exchange(0));
    unfinished_ -= put_off;
    break;
  }
  if (!spin_until([this] { return unfinished_ == 0; })) {
    for (int running = unfinished_; running != 0; running = unfinished_) unfinished_.wait(running);
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return put_off;
}

void ThreadPool::work() {
  std::uint32_t seen = 0;
  while (!stopping_) {
    if (!spin_until([&] { return job_number_ != seen; })) job_number_.wait(seen);
    seen = job_number_;
    while (take_task()) continue;
  }
}

bool ThreadPool::take_task() {
  // The job's fields are read only after a claim, which keeps that job from ending.
  const int left = unclaimed_--;
  if (left <= 0) return false;
  try {
    call_(closure_, tasks_ - left);
  } catch (...) {
    const std::lock_guard lock(failure_mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
  if (--unfinished_ == 0) unfinished_.notify_one();
  return true;
}

}  // namespace fovea
