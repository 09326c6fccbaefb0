#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

#include "documents/reader.h"

namespace fovea::documents {

/// Reader::read, as one of the pages in flight.
using ReadPage = std::function<Page(RenderedPage page, const PageEvents& events)>;

/// Runs on the pipeline's caller's thread, in the tasks' order. May be empty.
using Delivery = std::function<void()>;

/// One page's work, on a thread of its own. It calls `read` at most once.
using PageTask = std::function<Delivery(const ReadPage& read, const std::stop_token& stop)>;

struct PipelineOptions {
  int parallel = 8;  ///< pages in flight

  /// Pages wait for each other before they write, and so share every pass over the weights. All of them
  /// end sooner, but the first one later.
  bool writes_together = true;

  /// They stop waiting when the others have made no progress for this long: those may need the memory that
  /// the waiting ones hold.
  std::chrono::milliseconds patience{20'000};
};

/// Runs the tasks that `next` gives, until it gives an empty one. `next` is called on the caller's thread.
/// If a task, a delivery or `next` throws, the other tasks are stopped and that exception is rethrown.
void run_pages(const Reader& reader, const std::function<PageTask()>& next, const PipelineOptions& options,
               const std::stop_token& stop);

}  // namespace fovea::documents
