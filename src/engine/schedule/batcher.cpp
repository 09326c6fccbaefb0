#include "engine/schedule/batcher.h"

#include <algorithm>

#include "engine/speculation/mtp.h"

namespace fovea {
namespace {

/// The prefill tokens that may share a pass with decode tokens: about 50 ms of work.
int prefill_budget(const LoadedModel& model) {
  constexpr double kMultiplyAddsPerThread = 4e9;
  constexpr double kMultiplyAddsOnAGpu = 3e11;
  const double work = 1 / (model.cpu_share / (kMultiplyAddsPerThread * model.info.threads) +
                           (1 - model.cpu_share) / kMultiplyAddsOnAGpu);
  const double tokens = work / model.network.decoder.active_weights({}).elements;
  return static_cast<int>(std::clamp<double>(tokens, 1, model.prefill_chunk_tokens));
}

void add_entry(ModelRunner& runner, const BatchEntry& entry, Output output) {
  const PlannedPrompt& prompt = entry.sequence->prompt;
  runner.add_sequence(entry.sequence->state);
  runner.want_candidates(entry.sequence->candidates);
  for (int i = entry.first_token; i < entry.end_token; ++i) {
    if (prompt.is_image_token(i)) {
      const auto [image, row] = prompt.image_refs[i];
      runner.add_embedding(entry.images[image], row, prompt.layout[i]);
    } else {
      runner.add_token(prompt.tokens[i], prompt.layout[i]);
    }
    if (output == Output::hidden_states || i + 1 == prompt.size()) runner.want_output(-1);
    if (std::ranges::binary_search(entry.sequence->snapshot_points, i + 1)) runner.want_snapshot();
  }
  if (entry.end_token < prompt.size()) return;
  for (const TokenId draft : entry.sequence->drafts) runner.add_draft(draft);
}

}  // namespace

Batcher::Batcher(const LoadedModel& model)
    : model_(model), caches_(model.caches), prefill_budget_(prefill_budget(model)) {}

void Batcher::run(std::span<BatchEntry> entries) {
  start(entries);
  wait(entries);
}

void Batcher::start(std::span<BatchEntry> entries) {
  Caller caller{entries.size()};
  Queue own;
  for (BatchEntry& entry : entries) own.push_back({&entry, &caller});

  std::unique_lock lock(mutex_);
  queue_.splice(queue_.end(), own);
  while (caller.unfinished > 0) {
    if (has_leader_) {
      pass_ended_.wait(lock);
    } else if (running_) {
      end_running_pass(lock);
    } else if (queue_.size() < expected_entries_ && Clock::now() < deadline_) {
      pass_ended_.wait_until(lock, Clock::time_point(deadline_));
    } else {
      lead(caller, lock);
    }
  }
  if (caller.failure) std::rethrow_exception(caller.failure);
  if (caller.to_retry.empty()) return;
  lock.unlock();
  const DeviceLock::Uninterrupted device(device_lock_);
  forward(caller.to_retry);
}

void Batcher::wait(std::span<const BatchEntry> entries) {
  if (std::ranges::none_of(entries, &BatchEntry::was_left_running)) return;
  const auto is_running = [&](const BatchEntry& entry) {
    return running_ && std::ranges::count(running_->entries, &entry) > 0;
  };
  std::unique_lock lock(mutex_);
  while (std::ranges::any_of(entries, is_running)) {
    if (has_leader_) {
      pass_ended_.wait(lock);
    } else {
      end_running_pass(lock);
    }
  }
  lock.unlock();
  for (const BatchEntry& entry : entries) entry.output.wait();
}

void Batcher::end_running_pass(std::unique_lock<std::mutex>& lock) {
  has_leader_ = true;
  lock.unlock();
  try {
    running_->output.wait();
  } catch (...) {
    // Each of its requests gets the failure from its own output.
  }
  lock.lock();
  // The clock may have run on through a slow callback.
  constexpr double kLongestStepSeconds = 0.04;
  expect_entries(running_->entries.size(), std::min(running_->clock.seconds(), kLongestStepSeconds));
  running_.reset();
  has_leader_ = false;
  pass_ended_.notify_all();
}

void Batcher::expect_entries(std::size_t entries, double pass_seconds) {
  expected_entries_ = entries + queue_.size();
  const std::chrono::duration<double> longest_wait(pass_seconds / 4);
  deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(longest_wait);
}

void Batcher::run_alone(BatchEntry& entry, Output output, const std::stop_token& stop) {
  const auto device = model_.lock_device(stop);
  forward({{&entry, nullptr}}, output, &stop);
}

void Batcher::lead(Caller& leader, std::unique_lock<std::mutex>& lock) {
  has_leader_ = true;
  lock.unlock();
  Queue batch;
  std::exception_ptr failure;
  std::optional<RunningPass> running;
  try {
    // The batch is taken only now, so it has whatever arrived while the device was busy.
    const DeviceLock::Uninterrupted device(device_lock_);
    batch = take_batch();
    RunningPass pass;
    for (const Queued& queued : batch) pass.entries.push_back(queued.entry);
    forward(batch);
    if (!batch.empty() && batch.front().entry->was_left_running) {
      pass.output = batch.front().entry->output;
      running = std::move(pass);
    }
  } catch (...) {
    failure = std::current_exception();
  }

  lock.lock();
  const auto is_leaders = [&](const Queued& queued) { return queued.caller == &leader; };
  if (failure && std::ranges::all_of(batch, is_leaders)) {
    leader.failure = failure;
    leader.unfinished -= queue_.remove_if(is_leaders);
  }
  running_ = std::move(running);
  expect_entries(batch.size(), device_lock_.last_step_seconds());
  for (const Queued& queued : batch) --queued.caller->unfinished;
  while (failure && !batch.empty()) {
    Queue& to_retry = batch.front().caller->to_retry;
    to_retry.splice(to_retry.end(), batch, batch.begin());
  }
  has_leader_ = false;
  pass_ended_.notify_all();
}

Batcher::Queue Batcher::take_batch() {
  const std::lock_guard lock(mutex_);
  Queue batch;
  int prefill_tokens = 0;
  for (auto next = queue_.begin(); next != queue_.end();) {
    const auto queued = next++;
    const int tokens = queued->entry->tokens();
    if (tokens > 1) prefill_tokens += tokens;
    if (tokens == 1 || prefill_tokens <= prefill_budget_) batch.splice(batch.end(), queue_, queued);
  }
  return batch;
}

void Batcher::forward(const Queue& batch, Output output, const std::stop_token* stop) {
  std::vector<ScheduledSequence*> drafting;
  for (const Queued& queued : batch) {
    ScheduledSequence& sequence = *queued.entry->sequence;
    if (sequence.mtp_drafts > 0 && sequence.uncomputed_tokens() == 1) drafting.push_back(&sequence);
  }
  draft_with_mtp(model_, caches_, std::move(drafting));

  ModelRunner runner(model_, caches_);
  for (const Queued& queued : batch) add_entry(runner, *queued.entry, output);
  std::vector<PassOutput> outputs = stop != nullptr ? runner.run(output, *stop) : runner.run_uninterrupted();
  const bool is_running = model_.network.decoder.output_device().is_running_step();
  for (auto next = outputs.begin(); const Queued& queued : batch) {
    queued.entry->output = std::move(*next++);
    queued.entry->was_left_running = is_running;
  }
  ++passes_;
  sequences_in_passes_ += std::ssize(batch);
}

void Batcher::add_to(ModelStats& stats) const {
  stats.passes = passes_;
  stats.sequences_in_passes = sequences_in_passes_;
}

}  // namespace fovea
