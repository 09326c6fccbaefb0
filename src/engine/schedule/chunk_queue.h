#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <stop_token>

#include "base/stopwatch.h"

namespace fovea {

/// Orders long work, such as chunked prefill, that runs one chunk at a time. It is first come, first served,
/// except that the smallest request may overtake an oldest one of at least twice its size. Overtakers get at
/// most half the throughput, so nothing starves.
class ChunkQueue {
 public:
  /// A request's place in the order, for all its chunks.
  class Ticket {
   public:
    /// `size` is all its work, in the unit of Turn::add_work.
    Ticket(ChunkQueue& queue, std::int64_t size);
    ~Ticket();
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;

   private:
    friend class ChunkQueue;

    ChunkQueue& queue_;
    const std::int64_t size_;
    bool is_waiting_ = false;
    Stopwatch away_;  ///< since its last chunk
  };

  /// The right to run, for as long as it lives.
  class Turn {
   public:
    /// Waits for it. Throws Cancelled if a stop is requested first.
    Turn(Ticket& ticket, const std::stop_token& stop);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    void add_work(std::int64_t work) { work_ += work; }

   private:
    Ticket& ticket_;
    bool is_oldest_ = false;
    std::int64_t work_ = 0;
  };

  /// The others wait up to `patience` seconds for a request between two of its chunks. After that they run
  /// until it is back.
  explicit ChunkQueue(double patience = 0.05) : patience_(patience) {}

  bool is_busy() const { return is_busy_; }

 private:
  bool is_present(const Ticket& ticket) const {
    return ticket.is_waiting_ || ticket.away_.seconds() < patience_;
  }
  /// These two need someone to be waiting.
  const Ticket* oldest() const;
  const Ticket* next() const;

  const double patience_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<const Ticket*> oldest_first_;
  std::atomic<bool> is_busy_ = false;
  std::int64_t credit_ = 0;  ///< the work that may still go ahead of the oldest's next chunk
};

}  // namespace fovea
