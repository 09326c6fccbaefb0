#include "fovea/documents/pipeline.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "base/error.h"
#include "documents/paced_tasks.h"

namespace fovea::documents {
namespace {

// Finished pages that may wait behind a slow one, for each page in flight.
constexpr int kBacklog = 4;

class Pipeline {
 public:
  explicit Pipeline(const PipelineOptions& options) : options_(options) {}

  ~Pipeline() { stopping_.request_stop(); }

  void run(const std::function<PacedTask()>& next, const std::stop_token& stop) {
    const std::stop_callback forward(stop, [this] { stopping_.request_stop(); });
    for (bool has_more = true; has_more || !pages_.empty();) {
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
  struct PageInFlight {
    bool is_ready = false;  ///< to decode, or finished
    bool is_done = false;
    Delivery delivery;
    std::jthread thread;
  };

  bool can_deliver() const { return !pages_.empty() && pages_.front().is_done; }

  bool has_room() const {
    const auto running = std::ranges::count(pages_, false, &PageInFlight::is_done);
    return running < options_.parallel && std::ssize(pages_) / kBacklog < options_.parallel;
  }

  void deliver_first() {
    const Delivery delivery = std::move(pages_.front().delivery);
    pages_.pop_front();
    if (delivery) delivery();
  }

  bool start(PacedTask task) {
    if (!task) {
      const std::lock_guard lock(mutex_);
      --unready_;
      changed_.notify_all();
      return false;
    }
    PageInFlight& slot = pages_.emplace_back();
    slot.thread =
        std::jthread([this, &slot, work = std::move(task)]() mutable { run_task(slot, std::move(work)); });
    return true;
  }

  void run_task(PageInFlight& slot, PacedTask task) {
    const std::stop_token stop = stopping_.get_token();
    const Pacing paced = [&](const PageEvents& events) {
      PageEvents gated = events;
      gated.on_progress = [this, events](const Progress& progress) {
        ++progress_;
        if (events.on_progress) events.on_progress(progress);
      };
      gated.on_token = [this, events, &slot, &stop](int tokens) {
        if (options_.decodes_together && !slot.is_ready) wait_for_the_others(slot, stop);
        if (events.on_token) events.on_token(tokens);
      };
      return gated;
    };
    std::exception_ptr failure;
    try {
      slot.delivery = std::exchange(task, nullptr)(paced, stop);
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = failure;
    slot.is_done = true;
    mark_ready(slot);
  }

  void wait_for_the_others(PageInFlight& slot, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const long batch = batches_;
    mark_ready(slot);
    const auto may_decode = [&] { return unready_ == 0 || batches_ > batch; };
    for (long seen = -1; std::exchange(seen, progress_) != progress_;) {
      if (changed_.wait_for(lock, stop, options_.patience, may_decode)) break;
    }
    if (batches_ == batch) ++batches_;
  }

  void mark_ready(PageInFlight& slot) {
    if (!std::exchange(slot.is_ready, true)) --unready_;
    changed_.notify_all();
  }

  const PipelineOptions& options_;
  std::stop_source stopping_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  int unready_ = 0;   ///< pages that are still being rendered or encoded
  long batches_ = 0;  ///< groups of pages that have begun to decode
  std::atomic<long> progress_ = 0;
  std::exception_ptr failure_;
  std::list<PageInFlight> pages_;  ///< last, so that its threads are joined first
};

}  // namespace

void run_paced(const std::function<PacedTask()>& next, const PipelineOptions& options,
               const std::stop_token& stop) {
  if (options.parallel < 1) throw Error("at least one page must be in flight");
  Pipeline(options).run(next, stop);
}

void run_pages(const Reader& reader, const std::function<PageTask()>& next, const PipelineOptions& options,
               const std::stop_token& stop) {
  const auto next_paced = [&]() -> PacedTask {
    PageTask task = next();
    if (!task) return {};
    return [&reader, work = std::move(task)](const Pacing& paced, const std::stop_token& stopping) {
      const ReadPage read = [&](RenderedPage page, const PageEvents& events) {
        return reader.read(std::move(page), paced(events), stopping);
      };
      return work(read, stopping);
    };
  };
  run_paced(next_paced, options, stop);
}

}  // namespace fovea::documents
