#include "engine/schedule/chunk_queue.h"

#include <algorithm>
#include <chrono>

#include "base/error.h"

namespace fovea {

ChunkQueue::Place::Place(ChunkQueue& queue, std::int64_t size) : queue_(queue), size_(size) {
  const std::lock_guard lock(queue.mutex_);
  if (queue.oldest_first_.empty()) queue.credit_ = 0;
  queue.oldest_first_.push_back(this);
}

ChunkQueue::Place::~Place() {
  const std::lock_guard lock(queue_.mutex_);
  queue_.oldest_first_.remove(this);
  queue_.changed_.notify_all();
}

ChunkQueue::Chunk::Chunk(Place& place, const std::stop_token& stop) : place_(place) {
  ChunkQueue& queue = place.queue_;
  std::unique_lock lock(queue.mutex_);
  place.is_waiting_ = true;
  const auto is_next = [&] { return !queue.is_busy_ && queue.next() == &place; };
  // Nothing announces that the patience with an absent request has run out.
  constexpr std::chrono::milliseconds kRetryInterval(10);
  while (queue.changed_.wait(lock, stop, [&] { return !queue.is_busy_; }) &&
         !queue.changed_.wait_for(lock, stop, kRetryInterval, is_next) && !stop.stop_requested()) {
  }
  is_oldest_ = queue.oldest() == &place;
  place.is_waiting_ = false;
  throw_if_stopped(stop);
  queue.is_busy_ = true;
}

ChunkQueue::Chunk::~Chunk() {
  ChunkQueue& queue = place_.queue_;
  const std::lock_guard lock(queue.mutex_);
  // Credit that nobody used does not add up.
  queue.credit_ = is_oldest_ ? std::min<std::int64_t>(queue.credit_, 0) + work_ : queue.credit_ - work_;
  place_.away_ = {};
  queue.is_busy_ = false;
  queue.changed_.notify_all();
}

const ChunkQueue::Place* ChunkQueue::oldest() const {
  return *std::ranges::find_if(oldest_first_, [&](const Place* place) { return is_present(*place); });
}

const ChunkQueue::Place* ChunkQueue::next() const {
  const Place* const first = oldest();
  const Place* smallest = first;
  for (const Place* place : oldest_first_) {
    if (place->size_ < smallest->size_ && is_present(*place)) smallest = place;
  }
  return credit_ > 0 && 2 * smallest->size_ <= first->size_ ? smallest : first;
}

}  // namespace fovea
