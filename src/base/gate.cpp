#include "base/gate.h"

#include "base/error.h"

namespace fovea {

Gate::Permit::Permit(Gate& gate, const std::stop_token& stop) : gate_(gate) {
  throw_if_stopped(stop);
  std::unique_lock lock(gate.mutex_);
  const auto place = gate.queue_.insert(gate.queue_.end(), this);
  gate.has_queue_ = true;
  const bool entered =
      gate.changed_.wait(lock, stop, [&] { return gate.queue_.front() == this && gate.free_permits_ > 0; });
  gate.queue_.erase(place);
  gate.has_queue_ = !gate.queue_.empty();
  gate.changed_.notify_all();
  if (!entered) throw Cancelled();
  --gate.free_permits_;
}

Gate::Permit::~Permit() {
  const std::lock_guard lock(gate_.mutex_);
  ++gate_.free_permits_;
  gate_.changed_.notify_all();
}

}  // namespace fovea
