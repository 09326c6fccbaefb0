#include "server/common/slots.h"

#include <algorithm>

#include "base/error.h"
#include "server/api_error.h"

namespace fovea::server {

Slots::SlotTicket::SlotTicket(Slots& slots) : slots_(slots) {
  const std::lock_guard lock(slots_.mutex_);
  if (slots_.tickets_ - std::ssize(slots_.states_) >= slots_.max_queue_)
    throw ApiError(429,
                   "the server is busy and its queue is as long as --max-queue allows; try again shortly");
  ++slots_.tickets_;
}

Slots::SlotTicket::~SlotTicket() {
  const std::lock_guard lock(slots_.mutex_);
  --slots_.tickets_;
  std::erase(slots_.queue_, this);
  slots_.changed_.notify_all();
  if (!slot_) return;
  slots_.states_[*slot_].is_busy = false;
  --slots_.working_;
}

int Slots::SlotTicket::wait_for_slot(const std::stop_token& stop, std::chrono::seconds patience,
                                     const std::function<void()>& on_long_wait) {
  std::vector<SlotState>& states = slots_.states_;
  std::unique_lock lock(slots_.mutex_);
  slots_.queue_.push_back(this);
  const auto may_run = [&] { return slots_.queue_.front() == this && slots_.working_ < std::ssize(states); };
  if (!slots_.changed_.wait_for(lock, stop, patience, may_run) && !stop.stop_requested()) {
    lock.unlock();
    on_long_wait();
    lock.lock();
  }
  slots_.changed_.wait(lock, stop, may_run);
  std::erase(slots_.queue_, this);
  slots_.changed_.notify_all();
  throw_if_stopped(stop);

  const auto idle = std::ranges::find(states, false, &SlotState::is_busy);
  *idle = {.is_busy = true, .task = slots_.next_task_++};
  ++slots_.working_;
  return slot_.emplace(idle - states.begin());
}

void Slots::SlotTicket::update(const std::function<void(SlotState&)>& change) {
  const std::lock_guard lock(slots_.mutex_);
  change(slots_.states_[slot_.value()]);
}

std::vector<SlotState> Slots::states() const {
  const std::lock_guard lock(mutex_);
  return states_;
}

Slots::Load Slots::load() const {
  const std::lock_guard lock(mutex_);
  return {.working = working_, .waiting = static_cast<int>(queue_.size())};
}

}  // namespace fovea::server
