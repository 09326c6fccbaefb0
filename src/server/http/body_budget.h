#pragma once

#include <cstddef>
#include <mutex>

namespace fovea::server {

/// Bounds the bytes that all requests hold at once: their bodies, the files that they name and their results.
class BodyBudget {
 public:
  explicit BodyBudget(std::size_t bytes) : limit_(bytes) {}

  /// One request's bytes, which return to the budget with it. Any thread may add to them.
  class Share {
   public:
    explicit Share(BodyBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    /// As Exchange::reserve_request_bytes. A refused request returns its bytes at once: in a burst, the
    /// others would otherwise all find the budget full before the first refusal had been sent.
    void hold(std::size_t bytes);
    /// As Exchange::try_reserve_reply_bytes.
    bool keep(std::size_t bytes);

   private:
    BodyBudget& budget_;
    std::size_t bytes_ = 0;
  };

 private:
  const std::size_t limit_;
  std::mutex mutex_;
  std::size_t used_ = 0;
};

}  // namespace fovea::server
