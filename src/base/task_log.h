#pragma once

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "base/stopwatch.h"

namespace fovea {

class ThreadPool;

/// The recorded work of one operation, over all its calls.
struct OperationTimes {
  double serial_seconds = 0;              ///< outside any job; a job of one task counts as serial
  std::vector<std::vector<double>> jobs;  ///< the seconds of each task, in the order in which they are taken

  /// On one core.
  double total_seconds() const;

  /// Replays the work on `cores` equal cores, with a fixed cost for each job and each task. It knows nothing
  /// of memory bandwidth or caches.
  double predicted_seconds(int cores) const;
};

using TaskRecording = std::map<std::string_view, OperationTimes>;

/// While it lives, it times the tasks of every job that this thread gives a pool, and the serial stretches
/// between them. Tasks then run on no more threads than there are cores, so a small machine can record how
/// a pool of any size divides its work.
class TaskLog {
 public:
  /// The name of all work outside any Operation.
  static constexpr std::string_view kOther = "other";

  /// Names this thread's work until the end of the scope. Without a log it does nothing.
  class Operation {
   public:
    /// `name` must outlive the recording.
    explicit Operation(std::string_view name);
    ~Operation();
    Operation(const Operation&) = delete;
    Operation& operator=(const Operation&) = delete;

   private:
    std::string_view outer_;
  };

  TaskLog();
  ~TaskLog();
  TaskLog(const TaskLog&) = delete;
  TaskLog& operator=(const TaskLog&) = delete;

  /// This thread's log, or null.
  static TaskLog* current();

  /// What has been recorded since the last call.
  TaskRecording take();

  /// ThreadPool::run comes here while there is a log.
  void run_job(ThreadPool& pool, int tasks, const std::function<void(int)>& body);

 private:
  /// Ends a serial stretch, and returns the name that it had.
  std::string_view switch_to(std::string_view name);

  int cores_;
  TaskRecording recording_;
  std::string_view operation_ = kOther;
  Stopwatch stretch_;
};

}  // namespace fovea
