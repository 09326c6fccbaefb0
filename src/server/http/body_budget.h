#pragma once

#include <atomic>
#include <cstddef>

#include "server/api_error.h"

namespace fovea::server {

/// Bounds the bytes of all request bodies, and of the files that they name, that are held at once.
class BodyBudget {
 public:
  explicit BodyBudget(std::size_t bytes) : left_(bytes) {}

  /// One body's bytes, which return to the budget with it.
  class Share {
   public:
    explicit Share(BodyBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { budget_.left_ += bytes_; }

    /// Throws a 429 if there is no room.
    void add(std::size_t bytes) {
      std::size_t left = budget_.left_;
      do {
        if (bytes > left)
          throw ApiError(429, "the server holds as many bytes of requests as --max-total-body-size allows");
      } while (!budget_.left_.compare_exchange_weak(left, left - bytes));
      bytes_ += bytes;
    }

   private:
    BodyBudget& budget_;
    std::size_t bytes_ = 0;
  };

 private:
  std::atomic<std::size_t> left_;
};

}  // namespace fovea::server
