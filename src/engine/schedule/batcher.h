#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <mutex>

#include "engine/pass.h"
#include "engine/schedule/device_lock.h"

namespace fovea {

/// Joins the short shares of all requests, new tokens and small prompts, into common passes.
/// It has no thread: whichever caller completes a batch runs it for all, so a lone request waits for nobody.
class Batcher {
 public:
  using RunPass = std::function<void(std::span<Share* const>)>;

  /// A pass takes every share of one row, and `most_rows` of longer ones.
  Batcher(Turns& turns, int most_rows, RunPass run_pass)
      : turns_(turns), most_rows_(most_rows), run_pass_(std::move(run_pass)) {}

  bool takes(const Job& job) const { return job.prompt.size() - job.sequence.length() <= most_rows_; }

  /// Returns when all of `shares` have run. After a common pass has failed, each of its callers runs a pass
  /// of its own, so nobody fails for another's fault.
  void run(std::span<Share> shares);

 private:
  using Clock = std::chrono::steady_clock;

  struct Caller;
  struct Entry {
    Share* share;
    Caller* caller;
  };
  using Entries = std::list<Entry>;
  struct Caller {
    std::size_t unfinished;
    Entries failed;              ///< in others' company, or on another's thread
    std::exception_ptr failure;  ///< of a pass that was all its own
  };

  void lead(Caller& leader, std::unique_lock<std::mutex>& lock);
  Entries next_batch();
  void run_entries(const Entries& entries) const;

  Turns& turns_;
  const int most_rows_;
  const RunPass run_pass_;

  std::mutex mutex_;
  std::condition_variable pass_ended_;
  Entries queue_;
  bool has_leader_ = false;
  // The next pass waits a little for the last one's members, which are choosing their tokens.
  std::size_t expected_ = 0;
  Clock::time_point patience_ends_;
};

}  // namespace fovea
