#include "engine/schedule/chunk_queue.h"

#include <algorithm>
#include <chrono>

#include "base/error.h"

namespace fovea {

ChunkQueue::Ticket::Ticket(ChunkQueue& queue, std::int64_t size) : queue_(queue), size_(size) {
  const std::lock_guard lock(queue.mutex_);
  if (queue.oldest_first_.empty()) queue.credit_ = 0;
  queue.oldest_first_.push_back(this);
}

ChunkQueue::Ticket::~Ticket() {
  const std::lock_guard lock(queue_.mutex_);
  queue_.oldest_first_.remove(this);
  queue_.changed_.notify_all();
}

ChunkQueue::Turn::Turn(Ticket& ticket, const std::stop_token& stop) : ticket_(ticket) {
  ChunkQueue& queue = ticket.queue_;
  std::unique_lock lock(queue.mutex_);
  ticket.is_waiting_ = true;
  const auto is_next = [&] { return !queue.is_busy_ && queue.next() == &ticket; };
  // Nothing announces that the patience with an absent request has run out.
  constexpr std::chrono::milliseconds kRetryInterval(10);
  while (queue.changed_.wait(lock, stop, [&] { return !queue.is_busy_; }) &&
         !queue.changed_.wait_for(lock, stop, kRetryInterval, is_next) && !stop.stop_requested()) {
  }
  is_oldest_ = queue.oldest() == &ticket;
  ticket.is_waiting_ = false;
  throw_if_stopped(stop);
  queue.is_busy_ = true;
}

ChunkQueue::Turn::~Turn() {
  ChunkQueue& queue = ticket_.queue_;
  const std::lock_guard lock(queue.mutex_);
  // Credit that nobody used does not add up.
  queue.credit_ = is_oldest_ ? std::min<std::int64_t>(queue.credit_, 0) + work_ : queue.credit_ - work_;
  ticket_.away_ = {};
  queue.is_busy_ = false;
  queue.changed_.notify_all();
}

const ChunkQueue::Ticket* ChunkQueue::oldest() const {
  return *std::ranges::find_if(oldest_first_, [&](const Ticket* ticket) { return is_present(*ticket); });
}

const ChunkQueue::Ticket* ChunkQueue::next() const {
  const Ticket* const first = oldest();
  const Ticket* smallest = first;
  for (const Ticket* ticket : oldest_first_) {
    if (ticket->size_ < smallest->size_ && is_present(*ticket)) smallest = ticket;
  }
  return credit_ > 0 && 2 * smallest->size_ <= first->size_ ? smallest : first;
}

}  // namespace fovea
