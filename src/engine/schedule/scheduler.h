#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <span>
#include <stop_token>

#include <vector>
#include "engine/schedule/backpressure.h"
#include "engine/state/sequence_state.h"
#include "engine/state/prefix_cache.h"

namespace fovea {

class Scheduler;

/// A prompt and its growing answer. Between passes the scheduler may take its pages away, so the job's own
/// thread touches `sequence` only during a Hold, and changes `prompt` only outside one.
class Job {
 public:
  /// With `uses_cache`, it shares pages with the prefix cache, among the jobs of the same `cache_salt`.
  Job(Scheduler& scheduler, const Backpressure& backpressure, PlannedPrompt planned, bool uses_cache,
      std::string_view cache_salt = {});
  /// Another answer to the same prompt, on the same pages.
  Job(const Job& sibling);
  ~Job();
  Job& operator=(const Job&) = delete;

  /// Starts again with other rows, keeping its place in the order.
  void replace(PlannedPrompt planned);

  /// The prompt's newest token was a draft of the last pass, so its row need not be computed again.
  void keep_draft();

  PlannedPrompt prompt;
  std::vector<TokenId> drafts;  ///< guesses that follow the prompt's last row in its pass, on the same page
  KvSequence sequence;
  int pass_end = 0;  ///< where the rows of its next pass end

 private:
  friend class Scheduler;
  enum class State : std::uint8_t { idle, waiting, held, out_of_memory };

  Scheduler& scheduler_;
  const Backpressure& backpressure_;  ///< its request's
  bool uses_cache_;
  RowKeys keys_;
  State state_ = State::idle;
  bool has_answered_ = false;
};

/// Decides which jobs have pages. Older jobs come first: to make room, the youngest lose their pages, and
/// later read again whatever the prefix cache has not kept. The oldest job never has to, unless its own
/// caller stalls it: such a job is preempted first, by any other, and becomes the youngest.
class Scheduler {
 public:
  Scheduler(const LoadedModel& model, std::size_t page_bytes, const ModelOptions& options);

  /// Keeps the pages for some jobs' next pass in place for as long as it lives.
  class Hold {
   public:
    /// Waits until at least one of `wanted` has room. Throws Cancelled if a stop is requested first.
    Hold(Scheduler& scheduler, std::span<Job* const> wanted, const std::stop_token& stop);
    ~Hold();
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    const std::vector<Job*>& jobs() const { return jobs_; }

   private:
    Scheduler& scheduler_;
    std::vector<Job*> jobs_;
  };

  /// Lets a held job skip the rows that others have computed since.
  void catch_up(Job& job);

  /// The jobs that are writing their answers.
  int streams() const;

  const std::shared_ptr<PagePool>& pages() const { return pages_; }
  void add_to(ModelStats& stats) const;

 private:
  friend class Job;

  /// Any job's thread calls it for all, also in destructors.
  void grant() noexcept;
  bool make_room(Job& job);
  /// Moves one stalled job of another request, whose pages can be taken now, to the end of the order.
  void demote_stalled_for(const Job& job);
  /// The youngest job that came after `job` and whose pages can be taken now, or null.
  Job* youngest_after(const Job& job) const;
  void plan_pass(Job& job);
  void publish(const Job& job, bool with_windows) noexcept;
  void evict(Job& job) noexcept;

  const LoadedModel& model_;
  const std::size_t page_bytes_;
  const std::shared_ptr<PagePool> pages_;
  const std::size_t most_running_pages_;
  const std::size_t most_pages_;  ///< with those that only the prefix cache holds

  mutable std::mutex mutex_;
  std::condition_variable_any granted_;
  PrefixCache prefixes_;
  std::list<Job*> oldest_first_;
  std::int64_t preemptions_ = 0;
};

}  // namespace fovea
