#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

#include "fovea/documents/reader.h"

namespace fovea::documents {

// Reads several pages at once, so that their decode steps are batched. For callers that need more control
// than a ReadingJob gives.

/// Reader::read for one page of the pipeline.
using ReadPage = std::function<Page(RenderedPage page, const PageEvents& events)>;

/// Hands over a task's result. It runs on the thread that called run_pages, in task order, and may be empty.
using Delivery = std::function<void()>;

/// One page's work, which runs on its own thread and calls `read` at most once.
using PageTask = std::function<Delivery(const ReadPage& read, const std::stop_token& stop)>;

struct PipelineOptions {
  int parallel = 8;  ///< pages in flight

  /// Pages start to decode only when all are prefilled, and so share every decode step. The last page
  /// finishes sooner, and the first one later.
  bool decodes_together = true;

  /// Pages stop waiting when the others make no progress for this long, since those may need the KV blocks
  /// that the waiting ones hold.
  std::chrono::milliseconds patience{20'000};
};

/// Runs the tasks that `next` returns, until it returns an empty one. `next` runs on the calling thread.
/// If a task, a delivery or `next` throws, the other tasks are stopped and that exception is rethrown.
void run_pages(const Reader& reader, const std::function<PageTask()>& next,
               const PipelineOptions& options = {}, const std::stop_token& stop = {});

}  // namespace fovea::documents
