#include "engine/schedule/device_lock.h"

#include <algorithm>

namespace fovea {

DeviceLock::TimeSliced::TimeSliced(DeviceLock& lock, ThreadPool& pool, std::stop_token stop)
    : lock_(lock), pool_(pool), stop_(std::move(stop)) {
  acquire();
}

DeviceLock::TimeSliced::~TimeSliced() {
  if (permit_) release();
}

bool DeviceLock::TimeSliced::is_due() const {
  // Handing the lock over costs up to a millisecond.
  constexpr double kShortestTimeSlice = 0.02;
  // A time slice as long as a decode step shares the machine evenly with decoding.
  return stop_.stop_requested() ||
         (lock_.gate_.has_queue() &&
          time_slice_.seconds() >= std::max(kShortestTimeSlice, lock_.last_step_seconds()));
}

void DeviceLock::TimeSliced::interrupt() {
  release();
  acquire();
}

void DeviceLock::TimeSliced::acquire() {
  permit_.emplace(lock_.gate_, stop_);
  pool_.set_interruption(this);
  time_slice_ = {};
}

void DeviceLock::TimeSliced::release() {
  pool_.set_interruption(nullptr);
  permit_.reset();
}

}  // namespace fovea
