#include "engine/schedule/device_lock.h"

#include <algorithm>

namespace fovea {
namespace {

// Changing turns costs about a task's time, up to a millisecond.
constexpr double kShortestSlice = 0.02;

}  // namespace

Turns::Long::Long(Turns& turns, std::stop_token stop) : turns_(turns), stop_(std::move(stop)) {
  enter();
}

Turns::Long::~Long() {
  if (pass_) leave();
}

bool Turns::Long::is_due() const {
  // A slice as long as a step of the streams shares the machine evenly with them.
  return stop_.stop_requested() ||
         (turns_.gate_.has_queue() && slice_.seconds() >= std::max(kShortestSlice, turns_.short_seconds()));
}

void Turns::Long::interrupt() {
  leave();
  enter();
}

void Turns::Long::enter() {
  pass_.emplace(turns_.gate_, stop_);
  turns_.pool_.set_interruption(this);
  slice_ = {};
}

void Turns::Long::leave() {
  turns_.pool_.set_interruption(nullptr);
  pass_.reset();
}

}  // namespace fovea
