#include "documents/folder/run.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <thread>

#include "base/error.h"
#include "documents/folder/document_run.h"

namespace fovea::documents {
namespace {

using InputIndices = std::vector<std::size_t>;

constexpr auto kLockRetryInterval = std::chrono::milliseconds(200);

void count_pages_ahead(const Run& run, const std::stop_token& stop) {
  for (std::size_t i = 0; i < run.inputs.size() && !stop.stop_requested(); ++i) {
    if (run.progress.is_counted(i)) continue;
    try {
      const Input& input = run.inputs[i];
      run.progress.count(i, input.chosen(run.options.pages, *input.open(run.options.open, stop)).size());
    } catch (const std::exception&) {
      run.progress.count(i, 0);  // the run will come to it, and say why
    }
  }
}

/// Returns the inputs that other runs had. To wait for those here, with locks in hand, could deadlock.
InputIndices read_unlocked(const Run& run, const InputIndices& inputs, const std::stop_token& stop) {
  InputIndices locked;
  std::shared_ptr<DocumentRun> current;
  const auto start = [&](std::size_t input) {
    auto document = std::make_shared<DocumentRun>(run, input, stop);
    if (document->try_start()) {
      current = std::move(document);
    } else {
      locked.push_back(input);
    }
  };

  auto input = inputs.begin();
  const auto next = [&]() -> PageTask {
    for (;; ++input) {
      if (PageTask task = current ? current->next_task() : PageTask()) return task;
      current.reset();
      if (input == inputs.end()) return {};
      throw_if_stopped(stop);
      const std::optional<std::string> failure = failure_of(run.inputs[*input], [&] { start(*input); });
      if (!failure) continue;
      run.progress.count(*input, 0);
      run.events.on_failure(run.inputs[*input], *failure);
    }
  };
  run_pages(run.reader, next, run.options.pipeline, stop);
  return locked;
}

}  // namespace

bool find_readable(std::span<Input> inputs, const RunOptions& options, const std::stop_token& stop) {
  for (Input& input : inputs) {
    const auto failure =
        failure_of(input, [&] { input.chosen(options.pages, *input.open(options.open, stop)); });
    if (!failure) return true;
    input.problem = *failure;
  }
  return false;
}

void read_documents(const Run& run, const std::stop_token& stop) {
  const std::jthread counter([&run](const std::stop_token& ended) { count_pages_ahead(run, ended); });
  InputIndices left(run.inputs.size());
  std::iota(left.begin(), left.end(), 0);
  while (!(left = read_unlocked(run, left, stop)).empty()) {
    run.events.on_wait(run.inputs[left.front()]);
    while (std::ranges::all_of(left, [&](std::size_t input) { return run.destination.is_taken(input); })) {
      throw_if_stopped(stop);
      std::this_thread::sleep_for(kLockRetryInterval);
    }
  }
  run.destination.finish();
}

}  // namespace fovea::documents
