#include <fmt/core.h>
#include <malloc.h>

#include <atomic>

#include "base/file_descriptor.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/interrupt.h"
#include "cli/loading.h"
#include "cli/ocr/display.h"
#include "cli/ocr/step_line.h"
#include "cli/ocr/steps.h"
#include "cli/ocr/summary.h"
#include "cli/reporter.h"
#include "fovea/documents/job.h"

namespace fovea::cli {
namespace {

using documents::JobInput;

constexpr std::size_t kLargestPipedDocumentMegabytes = 1000;

std::vector<JobInput> gather_inputs(const OcrCommand& ocr) {
  std::vector<JobInput> inputs;
  if (ocr.inputs.front() == kStandardInput) {
    inputs.push_back({.path = input_name(kStandardInput),
                      .place = "stdin",
                      .bytes = read_input(kStandardInput, kLargestPipedDocumentMegabytes)});
  } else {
    inputs = documents::find_inputs({ocr.inputs.begin(), ocr.inputs.end()}, ocr.folder);
  }
  if (!ocr.output_stem.empty()) {
    JobInput& only = inputs.front();
    only.stem = ocr.output_stem;
    only.journal = only.place.filename();
    only.keeps_stem = true;
  }
  return inputs;
}

/// Runs the job behind a progress bar. The model is downloaded and loaded when the first page needs it.
void read_all(documents::ReadingJob& job, const OcrCommand& ocr, OcrSummary& summary, Reporter& reporter,
              const std::stop_token& stop) {
  OcrDisplay display(reporter, job);
  std::atomic<bool> lacks_model = false;
  const auto load = [&] {
    lacks_model = true;
    Model model = load_model(ocr.model, reporter, stop).model;
    lacks_model = false;
    return model;
  };
  const documents::Reader reader([&] { return display.paused_for(load); }, ocr.read);
  if (!reader.uses_text_layer())
    reader.render_side();  // every page needs the model, so it may as well fail now
  const auto model = [&] {
    return display.paused_for([&] {
      return documents::model_identity(ocr.model.name,
                                       with_reported_download(ocr.model.options, reporter, stop));
    });
  };

  const auto path_of = [&](std::size_t input) { return job.inputs()[input].path.string(); };
  const documents::JobEvents events{
      .on_text = [&](std::string_view text) { display.output(text); },
      .on_page =
          [&](std::size_t input, const documents::Page& page, documents::PageOrigin origin) {
            summary.add_page(input, path_of(input), page, origin);
            if (origin == documents::PageOrigin::read) malloc_trim(0);  // returns freed memory to the system
          },
      .on_failure =
          [&](std::size_t input, const Error& error) {
            if (summary.add_failure(input, path_of(input), in_flags(error))) display.error(in_flags(error));
          },
      .on_note = [&](std::size_t input, const std::string& line) { summary.add_note(input, line); },
      .on_wait =
          [&](std::size_t input) {
            display.note_once("waiting for another run to finish " + path_of(input));
          }};
  try {
    job.run(reader, model, events, stop);
  } catch (const Error&) {
    if (!ocr.folder.empty() && (!lacks_model || summary.has_pages())) {
      display.note_once(fmt::format("finished pages are saved; run the command again{} to resume",
                                    ocr.run.overwrites ? ", without --force," : ""));
    }
    throw;
  }
}

}  // namespace

void execute(const OcrCommand& ocr) {
  // glibc keeps what each thread has freed, and a long run has many threads that each held a whole page.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  if (ocr.step == OcrStep::read) return read_listed(ocr);
  if (ocr.step == OcrStep::report) return report_listed();
  documents::ReadingJob job(gather_inputs(ocr), ocr.folder, ocr.format, ocr.run);
  OcrSummary summary(job.inputs().size());
  Reporter reporter;
  const InterruptWatch watch;
  // The model is loaded last, so that a mistake in the arguments costs no download.
  if (!job.prepare(watch.token())) {
    for (std::size_t i = 0; i < job.inputs().size(); ++i) {
      const std::string message = failure_in_flags(job.inputs()[i]);
      if (summary.add_failure(i, job.inputs()[i].path, message)) report_error(message);
    }
  } else if (ocr.step == OcrStep::list) {
    list_documents(job.inputs(), watch.token());
  } else {
    read_all(job, ocr, summary, reporter, watch.token());
  }
  summary.finish(reporter);
}

}  // namespace fovea::cli
