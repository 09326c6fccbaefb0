#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "fovea/types/error.h"

namespace fovea::server {

/// Lets so many threads do one kind of costly work at once.
class Turns {
 public:
  class Turn {
   public:
    /// Waits until one is free, or throws Cancelled.
    Turn(Turns& turns, const std::stop_token& stop) : turns_(turns) {
      std::unique_lock lock(turns_.mutex_);
      if (!turns_.freed_.wait(lock, stop, [this] { return turns_.free_ > 0; })) throw Cancelled();
      --turns_.free_;
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      const std::lock_guard lock(turns_.mutex_);
      ++turns_.free_;
      turns_.freed_.notify_all();
    }

   private:
    Turns& turns_;
  };

  explicit Turns(int count) : free_(count) {}

 private:
  std::mutex mutex_;
  std::condition_variable_any freed_;
  int free_;
};

}  // namespace fovea::server
