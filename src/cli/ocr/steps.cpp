#include "cli/ocr/steps.h"

#include <fmt/core.h>
#include <malloc.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <optional>
#include <set>
#include <thread>

#include "base/error.h"
#include "cli/interrupt.h"
#include "cli/loading.h"
#include "cli/ocr/step_line.h"
#include "cli/ocr/summary.h"
#include "cli/streams.h"
#include "fovea/documents/job.h"

namespace fovea::cli {
namespace {

/// A scheduler that is killed cannot stop its reader, which would keep its cores and its locks.
void interrupt_when_output_closes(const std::stop_token& ended) {
  constexpr int kMilliseconds = 100;
  pollfd output{.fd = STDOUT_FILENO, .events = 0};
  while (poll(&output, 1, kMilliseconds) <= 0) {
    if (ended.stop_requested()) return;
  }
  kill(getpid(), SIGINT);
}

/// Empty at the end of the input.
std::vector<StepLine> next_batch() {
  std::vector<StepLine> batch;
  for (std::string text; std::getline(std::cin, text) && (!text.empty() || batch.empty());) {
    if (!text.empty()) batch.push_back(decode_step_line(text));
  }
  return batch;
}

/// Adds the outcomes to the lines.
void read_batch(std::span<StepLine> batch, const OcrCommand& ocr, const documents::Reader& reader,
                const documents::ModelIdentity& model) {
  std::vector<documents::JobInput> inputs;
  for (const StepLine& line : batch) inputs.push_back(line.input);
  const documents::JobEvents events{
      .on_page =
          [&](std::size_t input, documents::Page page, documents::PageOrigin origin) {
            page.blocks = std::vector<documents::Block>();
            batch[input].pages.emplace_back(std::move(page), origin);
            if (origin == documents::PageOrigin::read) malloc_trim(0);  // returns freed memory to the system
          },
      .on_failure = [&](std::size_t input, const Error& error) { batch[input].input.failure = error; },
      .on_note = [&](std::size_t input, const std::string& note) { batch[input].notes.push_back(note); }};
  const InterruptWatch watch;
  documents::ReadingJob(std::move(inputs), ocr.folder, ocr.format, ocr.run)
      .run(reader, model, events, watch.token());
}

}  // namespace

void list_documents(std::span<const documents::JobInput> inputs, const std::stop_token& stop) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    throw_if_stopped(stop);
    write_output(encode_step_line({.index = i, .total = inputs.size(), .input = inputs[i]}));
  }
}

void read_listed(const OcrCommand& ocr) {
  const std::jthread watcher(interrupt_when_output_closes);
  Reporter reporter;
  const documents::Reader reader(load_model(ocr.model, reporter).model, ocr.read);
  const documents::ModelIdentity model = interruptible([&](const std::stop_token& stop) {
    return documents::model_identity(ocr.model.name,
                                     with_reported_download(ocr.model.options, reporter, stop));
  });
  reporter.release();
  reporter.erase_bar();
  write_output("\n");

  for (std::vector<StepLine> batch; !(batch = next_batch()).empty();) {
    // Creating the folder here would leave the output on each machine's local disk.
    if (!std::filesystem::is_directory(ocr.folder)) {
      fail("the output folder {} is missing; all steps need the same file system", ocr.folder);
    }
    read_batch(batch, ocr, reader, model);
    for (const StepLine& line : batch) write_output(encode_step_line(line));
    write_output("\n");
  }
}

void report_listed() {
  const Stopwatch stopwatch;
  Reporter reporter;
  reporter.release();
  std::optional<OcrSummary> summary;
  std::size_t total = 0;
  std::set<std::size_t> reported;
  for (std::string text; std::getline(std::cin, text);) {
    if (text.empty()) continue;
    const StepLine line = decode_step_line(text);
    const std::string path = line.input.path;
    const std::string failure = failure_in_flags(line.input);
    if (!summary) summary.emplace(total = line.total, stopwatch);
    if (line.total != total) fail("{} is from another list", path);
    if (!reported.insert(line.index).second) fail("{} was reported twice", path);
    if (line.pages.empty() && failure.empty()) fail("{} was not read", path);
    for (const auto& [page, origin] : line.pages) summary->add_page(line.index, path, page, origin);
    for (const std::string& note : line.notes) summary->add_note(line.index, note);
    if (!failure.empty() && summary->add_failure(line.index, path, failure)) {
      reporter.erase_bar();
      report_error(failure);
    }
    reporter.advance("reading", static_cast<double>(reported.size()) / static_cast<double>(total),
                     fmt::format("{}/{} documents", reported.size(), total));
  }
  if (!summary) throw Error("no document was reported");
  if (reported.size() < total) {
    fail("only {} of {} documents were reported; run the command again to resume", reported.size(), total);
  }
  summary->finish(reporter);
}

}  // namespace fovea::cli
