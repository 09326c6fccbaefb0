#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <span>
#include <stop_token>
#include <vector>

#include "engine/schedule/backpressure.h"
#include "engine/state/prefix_cache.h"

namespace fovea {

class Scheduler;

/// A prompt and its growing answer, as the scheduler knows them. A request has one for each of its choices.
///
/// Between forward passes, any thread may preempt it. Its own thread therefore touches `state` only under a
/// Scheduler::Reservation, and changes `prompt` only outside one.
class ScheduledSequence {
 public:
  /// With `uses_prefix_cache`, it reads and fills the part of the prefix cache that belongs to `cache_salt`.
  ScheduledSequence(Scheduler& scheduler, const Backpressure& backpressure, PlannedPrompt planned,
                    bool uses_prefix_cache, std::string_view cache_salt = {});
  /// Forks `parent` for parallel sampling.
  ScheduledSequence(const ScheduledSequence& parent);
  ~ScheduledSequence();
  ScheduledSequence& operator=(const ScheduledSequence&) = delete;

  /// Starts again with other tokens, as after a context shift. It keeps its priority.
  void replace(PlannedPrompt planned);

  /// The newest token of `prompt` equals the next draft of the last pass, so its state is committed, not
  /// recomputed.
  void accept_draft();

  /// Its state may not be finite. The prefix cache drops what it has of it alone, and takes no more.
  void withdraw_from_prefix_cache();

  /// The tokens that are not in the KV cache yet. It is 1 in a decode step.
  int uncomputed_tokens() const { return prompt.size() - state.length(); }

  PlannedPrompt prompt;         ///< followed by the answer so far
  std::vector<TokenId> drafts;  ///< speculative tokens that follow it, within its last block
  int mtp_drafts = 0;  ///< how many the MTP layer is to add to `drafts`, at the start of the next pass
  int candidates = 0;  ///< how many of the likeliest tokens its next pass should give; 0 is all logits
  std::vector<int> snapshot_points;  ///< where the prefill keeps recurrent state for the prefix cache
  SequenceState state;
  int chunk_end = 0;  ///< where the tokens of its next pass end

 private:
  friend class Scheduler;
  enum class Status : std::uint8_t { between_passes, wants_blocks, reserved, out_of_memory };

  Scheduler& scheduler_;
  const Backpressure& backpressure_;  ///< its request's
  bool uses_prefix_cache_;
  TokenKeys keys_;
  Status status_ = Status::between_passes;
  bool is_prefilled_ = false;
  int last_prompt_block_end_ = 0;  ///< once it is prefilled, until the answer has filled that block
};

/// Decides which sequences get KV blocks, first come, first served. A sequence is running while it has
/// blocks. Admission reserves them for the whole prompt, except in sliding-window groups, and the answer gets
/// one at a time. When blocks run out, it evicts from the prefix cache, and then preempts the newest
/// sequences. Their blocks go to the prefix cache, and they later recompute whatever has been evicted from
/// there. A sequence that is held up in its callbacks for over a second loses its priority.
///
/// It has no loop or thread. Which reserved sequences share a forward pass is up to the Batcher.
class Scheduler {
 public:
  Scheduler(const LoadedModel& model, const ModelOptions& options);

  /// Holds the blocks for the next forward pass of some sequences, which cannot be preempted meanwhile.
  class Reservation {
   public:
    /// Waits until at least one of `wanted` has its blocks. Throws Cancelled if a stop is requested first.
    /// Without `may_wait`, it has no sequences instead.
    Reservation(Scheduler& scheduler, std::span<ScheduledSequence* const> wanted, const std::stop_token& stop,
                bool may_wait = true);
    ~Reservation() { release(); }
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;

    const std::vector<ScheduledSequence*>& sequences() const { return sequences_; }
    void release() noexcept;
    /// After release(), reserves a sequence again without waiting, unless it was preempted meanwhile. It
    /// looks in the prefix cache again, since others may have computed more of its prompt.
    bool resume(ScheduledSequence& sequence);

   private:
    Scheduler& scheduler_;
    std::vector<ScheduledSequence*> sequences_;
  };

  /// Evicts from the prefix cache for blocks that Model::forward is about to take from the pool itself.
  void make_room(std::size_t bytes);

  int decoding_sequences() const;

  const std::shared_ptr<BlockPool>& block_pool() const { return pool_; }
  void add_to(ModelStats& stats) const;

 private:
  friend class ScheduledSequence;

  /// In bytes. Both shrink while other models of the process take memory.
  struct BlockBudget {
    std::size_t running;  ///< for the blocks of running sequences
    std::size_t total;    ///< with those that only the prefix cache holds
  };
  BlockBudget limits() const;
  /// Whether one of a GPU's caches lacks room for `wanted(cache)` more bytes, now or even after eviction.
  template <typename Wanted>
  bool overflows_a_cache(const Wanted& wanted, bool after_eviction) const;

  /// None unless the model is recurrent and the prefix cache would keep them.
  std::vector<int> snapshot_points_of(const ScheduledSequence& sequence, const PlannedPrompt& prompt) const;
  /// The recurrent states of the running sequences and one more, each before and after a pass.
  std::size_t running_state_bytes() const;

  /// Gives blocks to waiting sequences, oldest first. Whichever thread changes something calls it for all.
  void schedule() noexcept;
  /// False if the sequence has to wait.
  bool allocate_blocks(ScheduledSequence& sequence);
  /// Applies a prefix cache hit, and chooses the tokens of the next pass.
  void plan_chunk(ScheduledSequence& sequence);
  /// Gives the lowest priority to one stalled sequence of another request.
  void demote_stalled_for(const ScheduledSequence& sequence);
  /// The newest sequence after this one that can be preempted now, or null.
  ScheduledSequence* find_victim(const ScheduledSequence& sequence) const;
  void add_to_prefix_cache(const ScheduledSequence& sequence, bool with_windowed_groups) noexcept;
  void free_blocks(ScheduledSequence& sequence) noexcept;

  const LoadedModel& model_;
  const std::shared_ptr<BlockPool> pool_;
  const int kv_tokens_;
  const std::size_t prefix_cache_bytes_;

  mutable std::mutex mutex_;
  std::condition_variable_any scheduled_;
  PrefixCache prefix_cache_;
  std::list<ScheduledSequence*> oldest_first_;
  std::int64_t preemptions_ = 0;
};

}  // namespace fovea
