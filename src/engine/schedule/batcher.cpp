#include "engine/schedule/batcher.h"

#include <algorithm>

namespace fovea {

void Batcher::run(std::span<Share> shares) {
  Caller caller{shares.size()};
  Entries entries;
  for (Share& share : shares) entries.push_back({&share, &caller});

  std::unique_lock lock(mutex_);
  queue_.splice(queue_.end(), entries);
  while (caller.unfinished > 0) {
    if (has_leader_) {
      pass_ended_.wait(lock);
    } else if (queue_.size() < expected_ && Clock::now() < patience_ends_) {
      pass_ended_.wait_until(lock, Clock::time_point(patience_ends_));
    } else {
      lead(caller, lock);
    }
  }
  if (caller.failure) std::rethrow_exception(caller.failure);
  if (caller.failed.empty()) return;
  lock.unlock();
  const Turns::Short turn(turns_);
  run_entries(caller.failed);
}

void Batcher::lead(Caller& leader, std::unique_lock<std::mutex>& lock) {
  has_leader_ = true;
  lock.unlock();
  Entries batch;
  std::exception_ptr failure;
  try {
    const Turns::Short turn(turns_);
    batch = next_batch();
    run_entries(batch);
  } catch (...) {
    failure = std::current_exception();
  }

  lock.lock();
  const auto is_leaders = [&](const Entry& entry) { return entry.caller == &leader; };
  if (failure && std::ranges::all_of(batch, is_leaders)) {
    leader.failure = failure;
    leader.unfinished -= queue_.remove_if(is_leaders);
  }
  expected_ = batch.size() + queue_.size();
  for (const Entry& entry : batch) --entry.caller->unfinished;
  while (failure && !batch.empty()) {
    Entries& failed = batch.front().caller->failed;
    failed.splice(failed.end(), batch, batch.begin());
  }
  const std::chrono::duration<double> patience(turns_.short_seconds() / 4);
  patience_ends_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(patience);
  has_leader_ = false;
  pass_ended_.notify_all();
}

void Batcher::run_entries(const Entries& entries) const {
  std::vector<Share*> shares;
  for (const Entry& entry : entries) shares.push_back(entry.share);
  run_pass_(shares);
}

Batcher::Entries Batcher::next_batch() {
  const std::lock_guard lock(mutex_);
  Entries batch;
  int prompt_rows = 0;
  for (auto next = queue_.begin(); next != queue_.end();) {
    const auto entry = next++;
    const int rows = entry->share->rows();
    if (rows > 1) prompt_rows += rows;
    if (rows == 1 || prompt_rows <= most_rows_) batch.splice(batch.end(), queue_, entry);
  }
  return batch;
}

}  // namespace fovea
