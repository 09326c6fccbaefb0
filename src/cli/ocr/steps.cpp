#include "cli/ocr/steps.h"

#include <fmt/core.h>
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
#include "cli/ocr/heap.h"
#include "cli/ocr/step_line.h"
#include "cli/ocr/summary.h"
#include "cli/streams.h"
#include "documents/folder/model_identity.h"

namespace fovea::cli {
namespace {

using documents::Input;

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
                const documents::RunOptions& options) {
  std::vector<Input> inputs;
  std::vector<documents::OutputNames> names;
  for (const StepLine& line : batch) {
    inputs.push_back({.path = line.path, .place = line.place, .problem = line.failure});
    names.push_back({ocr.folder / line.place.parent_path(), line.stem, line.journal});
  }
  const auto line_of = [&](const Input& input) -> StepLine& { return batch[&input - inputs.data()]; };
  const documents::RunEvents events{
      .on_page =
          [&](const Input& input, documents::Page page, documents::PageOrigin origin) {
            page.blocks = std::vector<documents::Block>();
            line_of(input).pages.emplace_back(std::move(page), origin);
            if (origin == documents::PageOrigin::read) release_free_memory();
          },
      .on_failure = [&](const Input& input, const std::string& message) { line_of(input).failure = message; },
      .on_note = [&](const Input& input, const std::string& note) { line_of(input).notes.push_back(note); },
      .on_wait = [](const Input&) {}};
  const auto destination =
      documents::Destination::folder(ocr.folder, inputs, std::move(names), ocr.format, options.reads_again);
  documents::RunProgress progress(inputs.size());
  const InterruptWatch watch;
  documents::read_documents({inputs, reader, *destination, progress, options, events}, watch.token());
}

/// The indices that have come. They come nearly in order, so few need to be kept.
class Arrivals {
 public:
  /// False if it came before.
  bool add(std::size_t index) {
    if (index < first_missing_ || !later_.insert(index).second) return false;
    while (later_.erase(first_missing_) > 0) ++first_missing_;
    return true;
  }

  std::size_t count() const { return first_missing_ + later_.size(); }

 private:
  std::size_t first_missing_ = 0;
  std::set<std::size_t> later_;
};

}  // namespace

void list_documents(const OcrCommand& ocr, std::span<const Input> inputs, const std::stop_token& stop) {
  const std::vector<documents::OutputNames> names = documents::name_outputs(inputs, ocr.folder, ocr.format);
  documents::make_writable_folder(ocr.folder);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    throw_if_stopped(stop);
    write_output(encode_step_line({.index = i,
                                   .total = inputs.size(),
                                   .path = inputs[i].path,
                                   .place = inputs[i].place,
                                   .stem = names[i].stem,
                                   .journal = names[i].journal,
                                   .failure = inputs[i].problem}));
  }
}

void read_listed(const OcrCommand& ocr) {
  const std::jthread watcher(interrupt_when_output_closes);
  Reporter reporter;
  const documents::Reader reader(load_model(ocr.model, reporter).model, ocr.read);
  documents::RunOptions options = ocr.run;
  options.model_identity = interruptible([&](const std::stop_token& stop) {
    return documents::model_identity(ocr.model.name,
                                     with_reported_download(ocr.model.options, reporter, stop));
  });
  reporter.release();
  reporter.erase_bar();
  write_output("\n");

  for (std::vector<StepLine> batch; !(batch = next_batch()).empty();) {
    // To make it here would scatter the text over the machines' own disks.
    if (!std::filesystem::is_directory(ocr.folder)) {
      fail("the output folder {} is missing; all steps need the same file system", ocr.folder);
    }
    read_batch(batch, ocr, reader, options);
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
  Arrivals arrivals;
  for (std::string text; std::getline(std::cin, text);) {
    if (text.empty()) continue;
    const StepLine line = decode_step_line(text);
    if (!summary) summary.emplace(total = line.total, stopwatch);
    if (line.total != total) fail("{} is from another list", line.path.string());
    if (!arrivals.add(line.index)) fail("{} was reported twice", line.path.string());
    if (line.pages.empty() && line.failure.empty()) fail("{} was not read", line.path.string());
    for (const auto& [page, origin] : line.pages) summary->add_page(line.index, line.path, page, origin);
    for (const std::string& note : line.notes) summary->add_note(line.index, note);
    if (!line.failure.empty() && summary->add_failure(line.index, line.path, line.failure)) {
      reporter.erase_bar();
      report_error(line.failure);
    }
    reporter.advance("reading", static_cast<double>(arrivals.count()) / static_cast<double>(total),
                     fmt::format("{}/{} documents", arrivals.count(), total));
  }
  if (!summary) throw Error("no document was reported");
  if (arrivals.count() < total) {
    fail("only {} of {} documents were reported; run the command again to resume", arrivals.count(), total);
  }
  summary->finish(reporter);
}

}  // namespace fovea::cli
