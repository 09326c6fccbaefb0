#include "base/task_log.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <numeric>
#include <queue>
#include <utility>

#include "base/machine.h"
#include "base/thread_pool.h"

namespace fovea {
namespace {

thread_local TaskLog* this_threads_log = nullptr;

// Assumed, not measured: the time to start and end a job, and for the pool's counter to move between cores.
constexpr double kJobSeconds = 1e-6;
constexpr double kClaimSeconds = 5e-8;

/// As in the pool, the first free core takes the next task, and only one can do so at a time.
double replay_job(const std::vector<double>& tasks, int cores) {
  std::priority_queue free_at{std::greater(), std::vector<double>(cores)};
  double claimed_at = 0;
  double end = 0;
  for (const double seconds : tasks) {
    claimed_at = std::max(claimed_at, free_at.top()) + kClaimSeconds;
    free_at.pop();
    free_at.push(claimed_at + seconds);
    end = std::max(end, claimed_at + seconds);
  }
  return kJobSeconds + end;
}

}  // namespace

double OperationTimes::total_seconds() const {
  double seconds = serial_seconds;
  for (const std::vector<double>& tasks : jobs) seconds += std::reduce(tasks.begin(), tasks.end());
  return seconds;
}

double OperationTimes::predicted_seconds(int cores) const {
  double seconds = serial_seconds;
  for (const std::vector<double>& tasks : jobs) seconds += replay_job(tasks, cores);
  return seconds;
}

TaskLog::Operation::Operation(std::string_view name) {
  if (this_threads_log != nullptr) outer_ = this_threads_log->switch_to(name);
}

TaskLog::Operation::~Operation() {
  if (this_threads_log != nullptr && !outer_.empty()) this_threads_log->switch_to(outer_);
}

TaskLog::TaskLog() : cores_(usable_cores()) {
  this_threads_log = this;
}

TaskLog::~TaskLog() {
  this_threads_log = nullptr;
}

TaskLog* TaskLog::current() {
  return this_threads_log;
}

TaskRecording TaskLog::take() {
  switch_to(operation_);
  return std::exchange(recording_, {});
}

std::string_view TaskLog::switch_to(std::string_view name) {
  const double seconds = stretch_.seconds();
  recording_[operation_].serial_seconds += seconds;
  stretch_ = {};
  return std::exchange(operation_, name);
}

void TaskLog::run_job(ThreadPool& pool, int tasks, const std::function<void(int)>& body) {
  switch_to(operation_);
  std::vector<double>& seconds = recording_[operation_].jobs.emplace_back(tasks);
  // The job that carries the tasks is not itself recorded.
  const auto resume = [](TaskLog* log) {
    this_threads_log = log;
    log->stretch_ = {};
  };
  const std::unique_ptr<TaskLog, decltype(resume)> paused(std::exchange(this_threads_log, nullptr));
  std::atomic<int> next = 0;
  pool.run(std::min({tasks, pool.threads(), cores_}), [&](int) {
    for (int task = next++; task < tasks; task = next++) {
      const Stopwatch clock;
      body(task);
      seconds[task] = clock.seconds();
    }
  });
}

}  // namespace fovea
