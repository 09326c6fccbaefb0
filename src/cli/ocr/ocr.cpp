#include <fmt/core.h>

#include <functional>
#include <optional>

#include "cli/commands.h"
#include "cli/files.h"
#include "cli/interrupt.h"
#include "cli/loading.h"
#include "cli/ocr/display.h"
#include "cli/ocr/heap.h"
#include "cli/ocr/steps.h"
#include "cli/ocr/summary.h"
#include "cli/streams.h"
#include "documents/folder/find_inputs.h"
#include "documents/folder/model_identity.h"
#include "documents/folder/run.h"

namespace fovea::cli {
namespace {

using documents::Destination;
using documents::Input;

constexpr std::size_t kLargestPipedDocumentMegabytes = 1000;

std::vector<Input> gather_inputs(const OcrCommand& ocr) {
  if (ocr.inputs.front() != kStandardInput) {
    return documents::find_inputs({ocr.inputs.begin(), ocr.inputs.end()}, ocr.folder);
  }
  std::vector<Input> inputs;
  inputs.push_back({.path = input_name(kStandardInput),
                    .place = "stdin",
                    .bytes = read_input(kStandardInput, kLargestPipedDocumentMegabytes)});
  return inputs;
}

class OcrJob {
 public:
  explicit OcrJob(const OcrCommand& ocr)
      : ocr_(ocr), inputs_(gather_inputs(ocr)), progress_(inputs_.size()), summary_(inputs_.size()) {}

  void run(const std::stop_token& stop) {
    // The model comes last, so that a mistake costs no download.
    if (!documents::find_readable(inputs_, ocr_.run, stop)) {
      for (const Input& input : inputs_) fail(input, input.problem);
    } else if (ocr_.step == OcrStep::list) {
      list_documents(ocr_, inputs_, stop);
    } else {
      const std::unique_ptr<Destination> destination = make_destination();
      read(*destination, stop);
    }
    summary_.finish(reporter_);
  }

 private:
  std::unique_ptr<Destination> make_destination() {
    if (!ocr_.folder.empty()) {
      return Destination::folder(ocr_.folder, inputs_,
                                 documents::name_outputs(inputs_, ocr_.folder, ocr_.format), ocr_.format,
                                 ocr_.run.reads_again);
    }
    return Destination::stream([this](std::string_view text) { display_->output(text); }, inputs_,
                               ocr_.format);
  }

  void read(Destination& destination, const std::stop_token& stop) {
    const documents::Reader reader(load_model(ocr_.model, reporter_, stop).model, ocr_.read);
    documents::RunOptions options = ocr_.run;
    if (!ocr_.folder.empty()) {
      options.model_identity = documents::model_identity(
          ocr_.model.name, with_reported_download(ocr_.model.options, reporter_, stop));
    }
    display_.emplace(reporter_, progress_);
    try {
      documents::read_documents({inputs_, reader, destination, progress_, options, events()}, stop);
    } catch (const Error&) {
      if (!ocr_.folder.empty()) {
        display_->note_once(fmt::format("finished pages are saved; run the command again{} to resume",
                                        ocr_.run.reads_again ? ", without --force," : ""));
      }
      throw;
    }
    display_.reset();
  }

  documents::RunEvents events() {
    return {
        .on_page = std::bind_front(&OcrJob::add_page, this),
        .on_failure = std::bind_front(&OcrJob::fail, this),
        .on_note = [this](const Input& input,
                          const std::string& line) { summary_.add_note(&input - inputs_.data(), line); },
        .on_wait =
            [this](const Input& input) {
              display_->note_once(fmt::format("waiting for another run to finish {}", input.path.string()));
            }};
  }

  void add_page(const Input& input, const documents::Page& page, documents::PageOrigin origin) {
    summary_.add_page(&input - inputs_.data(), input.path, page, origin);
    if (origin == documents::PageOrigin::read) release_free_memory();
  }

  void fail(const Input& input, const std::string& message) {
    if (!summary_.add_failure(&input - inputs_.data(), input.path, message)) return;
    if (display_) {
      display_->error(message);
    } else {
      report_error(message);
    }
  }

  const OcrCommand& ocr_;
  std::vector<Input> inputs_;
  documents::RunProgress progress_;
  OcrSummary summary_;
  Reporter reporter_;
  std::optional<OcrDisplay> display_;
};

}  // namespace

void execute(const OcrCommand& ocr) {
  map_large_blocks();
  if (ocr.step == OcrStep::read) return read_listed(ocr);
  if (ocr.step == OcrStep::report) return report_listed();
  OcrJob job(ocr);
  const InterruptWatch watch;
  job.run(watch.token());
}

}  // namespace fovea::cli
