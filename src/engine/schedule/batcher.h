#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <optional>

#include "engine/model_runner.h"
#include "engine/schedule/scheduler.h"

namespace fovea {

/// One reserved sequence's slice of a batch: a decode token or a prefill chunk.
struct BatchEntry {
  explicit BatchEntry(ScheduledSequence& reserved)
      : sequence(&reserved), first_token(reserved.state.length()), end_token(reserved.chunk_end) {}

  /// Drafts are not counted, so a decode step has one token.
  int tokens() const { return end_token - first_token; }

  ScheduledSequence* sequence;
  int first_token;
  int end_token;
  std::vector<Tensor> images;  ///< the embeddings of the prompt's images, as far as these tokens need them

  /// If the slice reaches the sequence's last token, the logits of that and of each draft. With
  /// Output::hidden_states, the hidden states of all its tokens.
  PassOutput output;
  bool was_left_running = false;  ///< its pass had only been started when the device lock was released
};

/// Continuous batching: joins the decode tokens and the short prefills of all requests into shared forward
/// passes. Unlike in vLLM, a long prefill is not mixed into decode batches: its chunks run in passes of their
/// own, which are time-sliced against them.
///
/// There is no engine thread. Each request queues its entries from its own thread, and one of the waiting
/// threads, the leader, runs the batch for all. A lone request therefore never waits for a hand-off.
///
/// A GPU runs a decode step while the host goes on. The leader then only starts the pass, so that requests
/// can send their last tokens meanwhile, and the first of them to come back waits for it on behalf of all.
class Batcher {
 public:
  explicit Batcher(const LoadedModel& model);

  /// Whether the rest of a sequence's prefill is short enough to share a pass with decode tokens.
  bool accepts(const ScheduledSequence& sequence) const {
    return sequence.uncomputed_tokens() <= prefill_budget_;
  }

  /// Returns when all of `entries` have their logits. If a shared pass fails, each of its requests retries
  /// alone, so none fails for another's fault.
  void run(std::span<BatchEntry> entries);
  /// The two halves of run(). Between them the pass may be running, and no lock or reservation is needed.
  void start(std::span<BatchEntry> entries);
  void wait(std::span<const BatchEntry> entries);

  /// Runs a long prefill chunk in a pass of its own, which yields the device to decode steps.
  void run_alone(BatchEntry& entry, Output output, const std::stop_token& stop);

  /// Use them only while holding the device lock.
  std::span<KvCache> caches() { return caches_; }
  void add_to(ModelStats& stats) const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Caller;
  struct Queued {
    BatchEntry* entry;
    Caller* caller;
  };
  using Queue = std::list<Queued>;
  struct Caller {
    std::size_t unfinished;
    Queue to_retry;              ///< from a failed pass that another request shared or led
    std::exception_ptr failure;  ///< of a pass that was all its own
  };

  struct RunningPass {
    std::vector<const BatchEntry*> entries;  ///< only to compare, since a failed request's are gone
    PassOutput output;
    Stopwatch clock;
  };

  void lead(Caller& leader, std::unique_lock<std::mutex>& lock);
  /// Waits for the running pass, as the leader.
  void end_running_pass(std::unique_lock<std::mutex>& lock);
  /// After a pass: the next one waits a little for as many entries.
  void expect_entries(std::size_t entries, double pass_seconds);
  /// Every queued decode token, and as many prefills as fit the budget.
  Queue take_batch();
  /// With `stop` it is long work, and otherwise a pass that nothing interrupts.
  void forward(const Queue& batch, Output output = Output::logits, const std::stop_token* stop = nullptr);

  const LoadedModel& model_;
  std::vector<KvCache> caches_;
  DeviceLock& device_lock_ = Runtime::get().device_lock;
  const int prefill_budget_;  ///< in tokens, for each pass

  std::mutex mutex_;
  std::condition_variable pass_ended_;
  Queue queue_;
  bool has_leader_ = false;
  std::optional<RunningPass> running_;
  // The last batch's requests are still sampling, so the next one waits for them until the deadline.
  std::size_t expected_entries_ = 0;
  Clock::time_point deadline_;

  std::atomic<std::int64_t> passes_ = 0;
  std::atomic<std::int64_t> sequences_in_passes_ = 0;
};

}  // namespace fovea
