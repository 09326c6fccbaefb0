#include "engine/schedule/scheduler.h"

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/state/cache_salt.h"
#include "engine/state/snapshot_points.h"
#include "engine/state/token_layout.h"

namespace fovea {
namespace {

std::shared_ptr<BlockPool> make_block_pool(const LoadedModel& model) {
  std::vector<std::size_t> block_bytes;
  for (const KvCache& cache : model.caches) block_bytes.push_back(cache.block_bytes);
  // Beside a GPU, all blocks were set aside at load. Otherwise they take memory when they are first written.
  const auto on_growth = [memory = model.memory, is_host = !model.info.uses_gpu](std::size_t bytes) {
    if (is_host) memory->add(bytes);
  };
  return std::make_shared<BlockPool>(model.network.decoder.state_layout, block_bytes, on_growth);
}

}  // namespace

ScheduledSequence::ScheduledSequence(Scheduler& scheduler, const Backpressure& backpressure,
                                     PlannedPrompt planned, bool uses_prefix_cache,
                                     std::string_view cache_salt)
    : prompt(std::move(planned)),
      state(scheduler.pool_, {}),
      scheduler_(scheduler),
      backpressure_(backpressure),
      uses_prefix_cache_(uses_prefix_cache),
      keys_(adapted_salt(cache_salt, prompt.adapter_scales)) {
  if (uses_prefix_cache_) keys_.extend(prompt);
  snapshot_points = scheduler_.snapshot_points_of(*this, prompt);
  const std::lock_guard lock(scheduler_.mutex_);
  scheduler_.oldest_first_.push_back(this);
}

ScheduledSequence::ScheduledSequence(const ScheduledSequence& parent)
    : prompt(parent.prompt),
      state(parent.scheduler_.pool_, {}),
      scheduler_(parent.scheduler_),
      backpressure_(parent.backpressure_),
      uses_prefix_cache_(parent.uses_prefix_cache_),
      keys_(parent.keys_),
      is_prefilled_(parent.is_prefilled_),
      last_prompt_block_end_(parent.last_prompt_block_end_) {
  const std::lock_guard lock(scheduler_.mutex_);
  state.restore(parent.state.fork(), prompt.layout, parent.state.variant());
  std::list<ScheduledSequence*>& queue = scheduler_.oldest_first_;
  queue.insert(std::next(std::ranges::find(queue, &parent)), this);
}

ScheduledSequence::~ScheduledSequence() {
  const std::lock_guard lock(scheduler_.mutex_);
  scheduler_.oldest_first_.remove(this);
  scheduler_.free_blocks(*this);
  scheduler_.schedule();
}

void ScheduledSequence::replace(PlannedPrompt planned) {
  TokenKeys keys = keys_.without_tokens();
  if (uses_prefix_cache_) keys.extend(planned);
  snapshot_points = scheduler_.snapshot_points_of(*this, planned);
  const std::lock_guard lock(scheduler_.mutex_);
  scheduler_.free_blocks(*this);
  prompt = std::move(planned);
  keys_ = std::move(keys);
}

void ScheduledSequence::accept_draft() {
  const std::lock_guard lock(scheduler_.mutex_);
  if (!state.has_blocks()) return;  // preempted since the pass
  if (uses_prefix_cache_) keys_.extend(prompt);
  state.commit(state.length() + 1);
}

void ScheduledSequence::withdraw_from_prefix_cache() {
  const std::lock_guard lock(scheduler_.mutex_);
  if (!std::exchange(uses_prefix_cache_, false)) return;
  keys_.extend(prompt);
  scheduler_.prefix_cache_.forget(keys_, prompt.size(), state.variant());
}

Scheduler::Scheduler(const LoadedModel& model, const ModelOptions& options)
    : model_(model),
      pool_(make_block_pool(model)),
      kv_tokens_(options.kv_tokens),
      prefix_cache_bytes_(options.prefix_cache_bytes),
      prefix_cache_(*pool_, options.prefix_cache_bytes, model.snapshot_budget_bytes) {}

Scheduler::Reservation::Reservation(Scheduler& scheduler, std::span<ScheduledSequence* const> wanted,
                                    const std::stop_token& stop, bool may_wait)
    : scheduler_(scheduler) {
  using enum ScheduledSequence::Status;
  // Nothing signals that a client has stalled, so a waiting sequence looks again this often.
  constexpr std::chrono::milliseconds kRetryInterval(100);
  throw_if_stopped(stop);
  sequences_.reserve(wanted.size());
  std::unique_lock lock(scheduler.mutex_);
  for (ScheduledSequence* sequence : wanted) {
    if (sequence->uses_prefix_cache_) sequence->keys_.extend(sequence->prompt);
  }
  const auto any_is = [&](ScheduledSequence::Status status) {
    return std::ranges::count(wanted, status, &ScheduledSequence::status_) > 0;
  };
  const auto is_decided = [&] { return any_is(reserved) || any_is(out_of_memory); };
  // If an allocation failed on another request's thread, this one tries for itself.
  do {
    for (ScheduledSequence* sequence : wanted) sequence->status_ = wants_blocks;
    scheduler.schedule();
    if (is_decided() || !may_wait) break;
    scheduler.scheduled_.wait_for(lock, stop, kRetryInterval, is_decided);
  } while (!any_is(reserved) && !stop.stop_requested());
  const bool has_failed = any_is(out_of_memory);
  for (ScheduledSequence* sequence : wanted) {
    if (sequence->status_ == reserved) {
      sequences_.push_back(sequence);
    } else {
      sequence->status_ = between_passes;
    }
  }
  if (!sequences_.empty()) return;
  if (has_failed) throw std::bad_alloc();
  if (may_wait) throw Cancelled();
}

void Scheduler::Reservation::release() noexcept {
  if (sequences_.empty()) return;
  const std::lock_guard lock(scheduler_.mutex_);
  for (ScheduledSequence* sequence : sequences_) {
    sequence->status_ = ScheduledSequence::Status::between_passes;
    // A prompt is cached after each chunk, for concurrent requests. The answer follows when the sequence
    // ends.
    if (sequence->is_prefilled_) continue;
    sequence->is_prefilled_ = sequence->uncomputed_tokens() == 0;
    sequence->last_prompt_block_end_ = round_up(sequence->prompt.size(), kKvBlockSize);
    scheduler_.add_to_prefix_cache(*sequence, sequence->is_prefilled_);
    sequence->state.drop_earlier_snapshots();
  }
  sequences_.clear();
  scheduler_.schedule();
}

bool Scheduler::Reservation::resume(ScheduledSequence& sequence) {
  const std::lock_guard lock(scheduler_.mutex_);
  if (!sequence.state.has_blocks()) return false;
  sequences_.push_back(&sequence);
  sequence.status_ = ScheduledSequence::Status::reserved;
  scheduler_.plan_chunk(sequence);
  sequence.state.reserve(sequence.chunk_end, sequence.prompt.size());
  return true;
}

template <typename Wanted>
bool Scheduler::overflows_a_cache(const Wanted& wanted, bool after_eviction) const {
  for (int cache = 0; cache < std::ssize(model_.cache_capacities); ++cache) {
    const std::size_t then = pool_->bytes_in_use(cache) + wanted(cache);
    const std::size_t capacity = model_.cache_capacities[cache];
    if (then > capacity && (!after_eviction || then > capacity + prefix_cache_.evictable_bytes(cache)))
      return true;
  }
  return false;
}

void Scheduler::make_room(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto is_full = [&] {
    return pool_->bytes_in_use() + bytes > limits().total ||
           overflows_a_cache([&](int) { return bytes; }, false);
  };
  while (is_full() && prefix_cache_.evict_unused()) continue;
}

int Scheduler::decoding_sequences() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(std::ranges::count_if(oldest_first_, [](const ScheduledSequence* sequence) {
    return sequence->is_prefilled_ && sequence->state.has_blocks();
  }));
}

void Scheduler::add_to(ModelStats& stats) const {
  const std::lock_guard lock(mutex_);
  stats.preemptions = preemptions_;
  stats.kv_bytes = pool_->bytes_in_use();
  stats.kv_limit_bytes = limits().total;
  stats.prefix_cache_bytes = prefix_cache_.kv_bytes() + prefix_cache_.snapshot_bytes();
}

Scheduler::BlockBudget Scheduler::limits() const {
  const std::size_t others =
      model_.info.uses_gpu ? 0 : model_.memory->used_by_other_models() + running_state_bytes();
  const std::size_t available = model_.kv_budget_bytes - std::min(others, model_.kv_budget_bytes);
  const std::size_t running =
      kv_tokens_ == 0
          ? available
          : pool_->logical_block_bytes() * divide_up(std::max(kv_tokens_, model_.info.context), kKvBlockSize);
  return {running, running + std::min(prefix_cache_bytes_, available - std::min(running, available))};
}

std::size_t Scheduler::running_state_bytes() const {
  if (pool_->recurrent_bytes() == 0) return 0;
  const auto running = std::ranges::count_if(
      oldest_first_, [](const ScheduledSequence* sequence) { return sequence->state.has_blocks(); });
  return 2 * pool_->recurrent_bytes() * (running + 1);
}

std::vector<int> Scheduler::snapshot_points_of(const ScheduledSequence& sequence,
                                               const PlannedPrompt& prompt) const {
  const std::size_t bytes = pool_->recurrent_bytes();
  if (bytes == 0 || !sequence.uses_prefix_cache_ || bytes > prefix_cache_bytes_) return {};
  return snapshot_points(prompt, model_.format->tokens().message_start);
}

void Scheduler::schedule() noexcept {
  using enum ScheduledSequence::Status;
  bool is_older_one_waiting = false;
  for (ScheduledSequence* sequence : oldest_first_) {
    // Running sequences go on, but none is admitted ahead of an older one.
    if (sequence->status_ != wants_blocks || (is_older_one_waiting && !sequence->state.has_blocks()))
      continue;
    try {
      if (!allocate_blocks(*sequence)) {
        is_older_one_waiting = true;
        continue;
      }
      sequence->status_ = reserved;
    } catch (const std::bad_alloc&) {
      free_blocks(*sequence);  // it may have got only some of them
      sequence->status_ = out_of_memory;
    }
    scheduled_.notify_all();
  }
}

bool Scheduler::allocate_blocks(ScheduledSequence& sequence) {
  SequenceState& state = sequence.state;
  const bool was_running = state.has_blocks();
  plan_chunk(sequence);
  const BlockBudget limit = limits();
  const auto wanted_bytes = [&](int cache = kAllCaches) {
    return state.bytes_to_reserve(sequence.chunk_end, sequence.prompt.size(), cache);
  };
  const auto bytes_then = [&] { return pool_->bytes_in_use() + wanted_bytes(); };
  const auto fits = [&] {
    if (was_running && wanted_bytes() == 0) return true;
    if (!was_running && running_state_bytes() > model_.running_state_budget_bytes) return false;
    if (overflows_a_cache(wanted_bytes, true)) return false;
    return bytes_then() <= limit.running || bytes_then() <= limit.running + prefix_cache_.evictable_bytes();
  };
  const auto is_running = [&](const ScheduledSequence* other) {
    return other != &sequence && other->state.has_blocks();
  };
  // A sequence that runs alone may exceed the limit, since nobody is left who could free a block.
  while (!fits() && std::ranges::any_of(oldest_first_, is_running)) {
    demote_stalled_for(sequence);
    ScheduledSequence* victim = find_victim(sequence);
    if (victim == nullptr) {
      if (!was_running) state.clear();  // gives back its prefix cache hit
      return false;
    }
    free_blocks(*victim);
    ++preemptions_;
  }
  const auto host_snapshot_bytes = [&] { return model_.info.uses_gpu ? 0 : prefix_cache_.snapshot_bytes(); };
  const auto is_full = [&] {
    return bytes_then() + host_snapshot_bytes() > limit.total || overflows_a_cache(wanted_bytes, false);
  };
  while (is_full() && prefix_cache_.evict_unused()) continue;
  state.reserve(sequence.chunk_end, sequence.prompt.size());
  return true;
}

void Scheduler::plan_chunk(ScheduledSequence& sequence) {
  SequenceState& state = sequence.state;
  const PlannedPrompt& prompt = sequence.prompt;
  state.rollback();  // the drafts that were rejected
  // When LongRoPE switches its factors, everything is recomputed: deeper layers have seen the old rotation.
  const Variant variant = prompt.variant(model_.network.decoder);
  if (variant != state.variant()) {
    free_blocks(sequence);
    state.restore({}, prompt.layout, variant);
  }
  if (sequence.uses_prefix_cache_ && sequence.uncomputed_tokens() > 1) {
    StatePrefix hit = prefix_cache_.find(sequence.keys_, prompt.layout, variant);
    if (hit.tokens > state.length()) state.restore(std::move(hit), prompt.layout, variant);
  }
  // A chat's next prompt leaves out the reasoning, and so diverges in this prompt's last block. The cache
  // gets that block once it is full, since a long answer will have freed its windows by the end.
  if (sequence.is_prefilled_ && state.length() == sequence.last_prompt_block_end_ && pool_->has_windows()) {
    add_to_prefix_cache(sequence, true);
    sequence.last_prompt_block_end_ = 0;
  }
  // Another question about the same text diverges shortly before this prompt's end, and needs the windows
  // there.
  constexpr int kReusableTokens = 2 * kKvBlockSize;
  state.slide_windows(std::min(state.length(), prompt.size() - kReusableTokens));
  // A chunk's snapshots are outside the budget until it ends, so it takes only a few.
  constexpr int kMostSnapshots = 4;
  const std::span later(std::ranges::upper_bound(sequence.snapshot_points, state.length()),
                        sequence.snapshot_points.end());
  const int most = std::ssize(later) > kMostSnapshots ? later[kMostSnapshots] - state.length() : INT_MAX;
  sequence.chunk_end = chunk_end(prompt.layout, state.length(), std::min(most, model_.prefill_chunk_tokens));
}

void Scheduler::demote_stalled_for(const ScheduledSequence& sequence) {
  if (sequence.backpressure_.is_stalled()) return;
  const auto stalled = std::ranges::find_if(oldest_first_, [&](const ScheduledSequence* other) {
    return &other->backpressure_ != &sequence.backpressure_ &&
           other->status_ != ScheduledSequence::Status::reserved && other->state.has_blocks() &&
           other->backpressure_.is_stalled();
  });
  if (stalled != oldest_first_.end()) oldest_first_.splice(oldest_first_.end(), oldest_first_, stalled);
}

ScheduledSequence* Scheduler::find_victim(const ScheduledSequence& sequence) const {
  for (auto other = oldest_first_.rbegin(); *other != &sequence; ++other) {
    if ((*other)->status_ != ScheduledSequence::Status::reserved && (*other)->state.has_blocks())
      return *other;
  }
  return nullptr;
}

void Scheduler::add_to_prefix_cache(const ScheduledSequence& sequence, bool with_windowed_groups) noexcept {
  if (!sequence.uses_prefix_cache_) return;
  try {
    StatePrefix prefix = sequence.state.fork();
    for (int group = 0; group < pool_->groups() && !with_windowed_groups; ++group) {
      if (!pool_->has_window(group)) continue;
      for (LogicalBlock& block : prefix.blocks) block[group].reset();
    }
    prefix_cache_.insert(sequence.keys_, prefix, sequence.state.variant());
  } catch (const std::bad_alloc&) {
    // Whoever needs these tokens recomputes them.
  }
}

void Scheduler::free_blocks(ScheduledSequence& sequence) noexcept {
  add_to_prefix_cache(sequence, true);
  sequence.state.clear();
  sequence.is_prefilled_ = false;  // so that others can share what it recomputes
}

}  // namespace fovea
