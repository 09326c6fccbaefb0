#include "engine/batcher.h"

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
      lead(lock);
    }
  }
  if (caller.failure) std::rethrow_exception(caller.failure);
}

void Batcher::lead(std::unique_lock<std::mutex>& lock) {
  has_leader_ = true;
  lock.unlock();
  Entries batch;
  std::exception_ptr failure;
  try {
    const Turns::Short turn(turns_);
    batch = next_batch();
    ScratchVector<Share*> shares;
    for (const Entry& entry : batch) shares.push_back(entry.share);
    run_pass_(shares);
  } catch (...) {
    failure = std::current_exception();
  }

  lock.lock();
  for (const Entry& entry : batch) {
    --entry.caller->unfinished;
    if (failure) entry.caller->failure = failure;
  }
  expected_ = batch.size() + queue_.size();
  const std::chrono::duration<double> patience(turns_.short_seconds() / 4);
  patience_ends_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(patience);
  has_leader_ = false;
  pass_ended_.notify_all();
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
