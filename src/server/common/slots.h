#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "server/common/json.h"

namespace fovea::server {

/// What /slots reports about the request that a slot holds, or held last.
struct SlotState {
  bool is_busy = false;
  std::optional<std::int64_t> task;
  int key = 0;  ///< as in Request
  Json settings = Json::object();
  std::optional<int> max_tokens;
  bool speculates = true;  ///< the request allows it
  int generated = 0;
  bool has_newline = false;
};

/// Admission control: --parallel requests run, --max-queue wait in FIFO order, and the rest get a 429. Unlike
/// llama-server's, a slot owns no KV cache.
class Slots {
 public:
  /// A request's place, first in the queue and then in a slot.
  class SlotTicket {
   public:
    /// Throws a 429 if there is no place.
    explicit SlotTicket(Slots& slots);
    SlotTicket(const SlotTicket&) = delete;
    SlotTicket& operator=(const SlotTicket&) = delete;
    ~SlotTicket();

    /// Returns the slot's number. Slots are given out in the order of these calls, so a request that is still
    /// downloading holds nobody up. `on_long_wait` is called once, if `patience` runs out.
    int wait_for_slot(const std::stop_token& stop, std::chrono::seconds patience,
                      const std::function<void()>& on_long_wait);
    void update(const std::function<void(SlotState&)>& change);

   private:
    Slots& slots_;
    std::optional<int> slot_;
  };

  struct Load {
    int working = 0;
    int waiting = 0;
  };

  Slots(int count, int max_queue) : states_(count), max_queue_(max_queue) {}

  std::vector<SlotState> states() const;
  Load load() const;

 private:
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<SlotState> states_;
  std::deque<const SlotTicket*> queue_;
  int max_queue_;
  int tickets_ = 0;
  int working_ = 0;
  std::int64_t next_task_ = 0;
};

}  // namespace fovea::server
