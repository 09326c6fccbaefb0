#include "documents/pipeline.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "base/error.h"

namespace fovea::documents {
namespace {

// Finished pages that may wait behind a slow one, for each page in flight.
constexpr int kBacklog = 4;

class Pipeline {
 public:
  Pipeline(const Reader& reader, const PipelineOptions& options) : reader_(reader), options_(options) {}

  ~Pipeline() { stopping_.request_stop(); }

  void run(const std::function<PageTask()>& next, const std::stop_token& stop) {
    const std::stop_callback forward(stop, [this] { stopping_.request_stop(); });
    for (bool has_more = true; has_more || !flights_.empty();) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, stop, [&] { return failure_ || can_deliver() || (has_more && has_room()); });
      if (failure_) std::rethrow_exception(failure_);
      throw_if_stopped(stop);
      const bool delivers = can_deliver();
      // The next page counts from now, so that the others wait while its document is opened.
      if (!delivers) ++unready_;
      lock.unlock();
      if (delivers) {
        deliver_first();
      } else {
        has_more = start(next());
      }
    }
  }

 private:
  struct Flight {
    bool is_ready = false;  ///< to write, or done
    bool is_done = false;
    Delivery delivery;
    std::jthread thread;
  };

  bool can_deliver() const { return !flights_.empty() && flights_.front().is_done; }

  bool has_room() const {
    const auto running = std::ranges::count(flights_, false, &Flight::is_done);
    return running < options_.parallel && std::ssize(flights_) / kBacklog < options_.parallel;
  }

  void deliver_first() {
    const Delivery delivery = std::move(flights_.front().delivery);
    flights_.pop_front();
    if (delivery) delivery();
  }

  bool start(PageTask task) {
    if (!task) {
      const std::lock_guard lock(mutex_);
      --unready_;
      changed_.notify_all();
      return false;
    }
    Flight& flight = flights_.emplace_back();
    flight.thread =
        std::jthread([this, &flight, work = std::move(task)]() mutable { fly(flight, std::move(work)); });
    return true;
  }

  void fly(Flight& flight, PageTask task) {
    const std::stop_token stop = stopping_.get_token();
    const ReadPage read = [&](RenderedPage page, const PageEvents& events) {
      PageEvents gated = events;
      gated.on_progress = [&](const Progress& progress) {
        ++progress_;
        if (events.on_progress) events.on_progress(progress);
      };
      gated.on_token = [&](int tokens) {
        if (options_.writes_together && !flight.is_ready) wait_for_the_others(flight, stop);
        if (events.on_token) events.on_token(tokens);
      };
      return reader_.read(std::move(page), gated, stop);
    };
    std::exception_ptr failure;
    try {
      flight.delivery = std::exchange(task, nullptr)(read, stop);
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = failure;
    flight.is_done = true;
    mark_ready(flight);
  }

  void wait_for_the_others(Flight& flight, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const long wave = waves_;
    mark_ready(flight);
    const auto may_write = [&] { return unready_ == 0 || waves_ > wave; };
    for (long seen = -1; std::exchange(seen, progress_) != progress_;) {
      if (changed_.wait_for(lock, stop, options_.patience, may_write)) break;
    }
    if (waves_ == wave) ++waves_;
  }

  void mark_ready(Flight& flight) {
    if (!std::exchange(flight.is_ready, true)) --unready_;
    changed_.notify_all();
  }

  const Reader& reader_;
  const PipelineOptions& options_;
  std::stop_source stopping_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  int unready_ = 0;  ///< pages that are still being rendered or encoded
  long waves_ = 0;   ///< groups of pages that have begun to write
  std::atomic<long> progress_ = 0;
  std::exception_ptr failure_;
  std::list<Flight> flights_;  ///< last, so that its threads are joined first
};

}  // namespace

void run_pages(const Reader& reader, const std::function<PageTask()>& next, const PipelineOptions& options,
               const std::stop_token& stop) {
  if (options.parallel < 1) throw Error("at least one page must be in flight");
  Pipeline(reader, options).run(next, stop);
}

}  // namespace fovea::documents
