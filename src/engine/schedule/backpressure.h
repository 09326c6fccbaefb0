#pragma once

#include <algorithm>
#include <mutex>

#include "base/stopwatch.h"

namespace fovea {

/// Tells whether a request is held up by its own callbacks, as a stream is by a slow reader. That is so once
/// they have taken a second more than all its other work, whether in one long call or in many short ones.
class Backpressure {
 public:
  /// Lives while a callback runs.
  class Callback {
   public:
    explicit Callback(Backpressure& owner) : owner_(owner) { owner_.switch_to(true); }
    ~Callback() { owner_.switch_to(false); }
    Callback(const Callback&) = delete;
    Callback& operator=(const Callback&) = delete;

   private:
    Backpressure& owner_;
  };

  /// Any thread may ask.
  bool is_stalled() const {
    const std::lock_guard lock(mutex_);
    return excess() > kStalledSeconds;
  }

 private:
  static constexpr double kStalledSeconds = 1;

  /// Bounded, so that the distant past does not count.
  double excess() const {
    return std::clamp(excess_ + (is_in_callback_ ? 1 : -1) * clock_.seconds(), 0.0, 2 * kStalledSeconds);
  }

  void switch_to(bool is_in_callback) {
    const std::lock_guard lock(mutex_);
    excess_ = excess();
    is_in_callback_ = is_in_callback;
    clock_ = {};
  }

  mutable std::mutex mutex_;
  double excess_ = 0;  ///< when the clock started
  bool is_in_callback_ = false;
  Stopwatch clock_;
};

}  // namespace fovea
