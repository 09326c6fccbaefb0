#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "base/error.h"

namespace fovea::documents {

/// A part of the model that is made when the first page needs it. Any thread may ask for it.
template <typename Value>
class OnDemand {
 public:
  explicit OnDemand(std::function<Value()> make) : make_(std::move(make)) {}

  /// An Error becomes an EngineFailure, since it is no page's fault. It is not tried again, unless it was
  /// cancelled.
  const Value& get() {
    const std::lock_guard lock(mutex_);
    try {
      if (!value_ && !failure_) value_.emplace(make_());
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      failure_.emplace(error.cause(), error.remedies());
    }
    if (failure_) throw EngineFailure(*failure_);
    return *value_;
  }

 private:
  std::function<Value()> make_;
  std::mutex mutex_;
  std::optional<Value> value_;
  std::optional<EngineFailure> failure_;
};

}  // namespace fovea::documents
