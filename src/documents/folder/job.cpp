// A ReadingJob makes a DocumentRun for each input, whose page tasks go through run_pages. Each finished page
// is saved in the document's Journal. After the last one, a TextFile writes the output from the journal, and
// OutputFiles makes sure that no file which a person edited is lost.

#include "fovea/documents/job.h"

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

/// Returns the inputs that other jobs had locked. Waiting for them here, while holding locks, could deadlock.
InputIndices read_unlocked(const JobContext& job, const InputIndices& inputs, const std::stop_token& stop) {
  InputIndices locked;
  std::shared_ptr<DocumentRun> current;
  const auto start = [&](std::size_t input) {
    auto document = std::make_shared<DocumentRun>(job, input, stop);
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
      const std::optional<Error> failure = failure_of(job.inputs[*input], [&] { start(*input); });
      if (!failure) continue;
      job.progress.count(*input, 0);
      if (job.events.on_failure) job.events.on_failure(*input, *failure);
    }
  };
  run_pages(job.reader, next, job.options.pipeline, stop);
  return locked;
}

void prepare_folder(std::span<JobInput> inputs, const std::filesystem::path& folder, Format format) {
  if (folder.empty() && format == Format::pdf && inputs.size() > 1)
    fail("the PDFs of {} documents cannot share one stream; give an output folder", inputs.size());
  if (folder.empty()) return;
  if (std::ranges::all_of(inputs, [](const JobInput& input) { return input.stem.empty(); }))
    name_outputs(inputs, folder, format);
  make_writable_folder(folder);
}

void read_documents(const JobContext& job, const std::stop_token& stop) {
  const std::jthread counter([&job](const std::stop_token& ended) { count_pages_ahead(job.inputs, job.options, job.progress, ended); });
  InputIndices left(job.inputs.size());
  std::iota(left.begin(), left.end(), 0);
  while (!(left = read_unlocked(job, left, stop)).empty()) {
    if (job.events.on_wait) job.events.on_wait(left.front());
    while (std::ranges::all_of(left, [&](std::size_t input) { return job.destination.is_taken(input); })) {
      throw_if_stopped(stop);
      std::this_thread::sleep_for(kLockRetryInterval);
    }
  }
  job.destination.finish();
}

}  // namespace

ReadingJob::ReadingJob(std::vector<JobInput> inputs, std::filesystem::path folder, Format format,
                       JobOptions options)
    : inputs_(std::move(inputs)),
      folder_(std::move(folder)),
      format_(format),
      options_(std::move(options)),
      progress_(std::make_shared<ProgressTracker>(inputs_.size())) {}

bool ReadingJob::prepare(const std::stop_token& stop) {
  for (JobInput& input : inputs_) {
    input.failure = failure_of(
        input, [&] { chosen_pages(input, options_.pages, open_input(input, options_.open, stop)); });
    if (input.failure) continue;
    prepare_folder(inputs_, folder_, format_);
    return true;
  }
  return false;
}

void ReadingJob::run(const Reader& reader, std::function<ModelIdentity()> model, const JobEvents& events,
                     const std::stop_token& stop) {
  prepare_folder(inputs_, folder_, format_);
  const TextSink sink = events.on_text ? events.on_text : [](std::string_view) {};
  const std::unique_ptr<Destination> destination =
      folder_.empty() ? stream_destination(sink, inputs_, format_)
                      : folder_destination(folder_, inputs_, format_, options_.overwrites);
  OnDemand<ModelIdentity> identity(std::move(model));
  read_documents({inputs_, reader, identity, options_, events, *destination, *progress_}, stop);
}

JobProgress ReadingJob::progress() const {
  return progress_->snapshot();
}

}  // namespace fovea::documents
