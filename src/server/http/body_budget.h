#pragma once

#include <cstddef>

namespace fovea::server {

/// Bounds the bytes of all request bodies that are held at once. For the I/O thread only.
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

    bool try_add(std::size_t bytes) {
      if (bytes > budget_.left_) return false;
      budget_.left_ -= bytes;
      bytes_ += bytes;
      return true;
    }

   private:
    BodyBudget& budget_;
    std::size_t bytes_ = 0;
  };

 private:
  std::size_t left_;
};

}  // namespace fovea::server
