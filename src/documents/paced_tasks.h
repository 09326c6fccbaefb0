#pragma once

#include "fovea/documents/pipeline.h"

namespace fovea::documents {

/// Wraps the events of a task's generation, so that it decodes together with the other tasks'.
using Pacing = std::function<PageEvents(const PageEvents& events)>;
using PacedTask = std::function<Delivery(const Pacing& paced, const std::stop_token& stop)>;

/// As run_pages, for tasks that call a model themselves.
void run_paced(const std::function<PacedTask()>& next, const PipelineOptions& options,
               const std::stop_token& stop);

}  // namespace fovea::documents
