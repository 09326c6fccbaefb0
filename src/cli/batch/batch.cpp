#include <fmt/format.h>
#include <malloc.h>

#include "base/strings.h"
#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/interrupt.h"
#include "cli/loading.h"
#include "cli/ocr/display.h"

namespace fovea::cli {
namespace {

using documents::BatchRow;

std::string row_name(const BatchRow& row) {
  return row.page > 0 ? fmt::format("{}, page {}", row.file, row.page) : row.file;
}

/// What a person needs to know of a batch when it ends.
class BatchSummary {
 public:
  void add(const BatchRow& row) {
    if (!row.error.empty()) {
      failed_.push_back(row_name(row));
    } else {
      ++(row.is_resumed ? resumed_ : answered_);
    }
    if (!row.warning.empty()) to_check_.push_back(fmt::format("  {}: {}", row_name(row), row.warning));
  }

  /// Prints the counts and the rows to check. Then fails if any row did.
  void finish(const std::string& output, Reporter& reporter) const {
    constexpr std::size_t kMostRepeated = 20;
    const std::size_t rows = answered_ + resumed_ + failed_.size();
    reporter.release();
    reporter.note(fmt::format("{} ({} answered, {} resumed, {} failed) in {}{}", count_with_noun(rows, "row"),
                              answered_, resumed_, failed_.size(), rough_time(stopwatch_.seconds()),
                              output.empty() ? "" : ", written to " + output));
    if (!to_check_.empty()) reporter.note(count_with_noun(to_check_.size(), "row") + " to check:");
    for (const std::string& line : to_check_) reporter.note(line);
    if (failed_.empty()) return;
    fail("{} of {} failed: {}{}", failed_.size(), count_with_noun(rows, "row"),
         fmt::join(std::span(failed_).first(std::min(failed_.size(), kMostRepeated)), "; "),
         failed_.size() > kMostRepeated ? ", and others named above" : "");
  }

 private:
  std::size_t answered_ = 0;
  std::size_t resumed_ = 0;
  std::vector<std::string> failed_;
  std::vector<std::string> to_check_;
  Stopwatch stopwatch_;
};

documents::Question batch_question(const BatchCommand& batch) {
  documents::Question question{
      .text = batch.prompt, .system = batch.system, .template_variables = template_variables(batch.answer)};
  if (!batch.prompt_file.empty()) {
    question.text = read_text(batch.prompt_file);
    if (question.text.ends_with('\n')) question.text.pop_back();
    if (question.text.empty()) fail("{} is empty", input_name(batch.prompt_file));
  }
  GrammarSource source = read_grammar(batch.answer.grammar);
  (source.is_schema ? question.schema : question.gbnf) = std::move(source.text);
  return question;
}

void ask_all(documents::BatchJob& job, const BatchCommand& batch, documents::Question question,
             Reporter& reporter) {
  const InterruptWatch watch;
  ModelFlags flags = batch.model;
  // A picture comes before the question, so only a system message makes a prefix that rows share.
  if (question.system.empty()) flags.options.prefix_cache_bytes = 0;
  const Model model = load_model(flags, reporter, watch.token()).model;
  const documents::ModelIdentity identity =
      batch.output.empty() ? documents::ModelIdentity()
                           : documents::model_identity(
                                 flags.name, with_reported_download(flags.options, reporter, watch.token()));
  Sampling sampling = model.info().sampling;
  sampling.temperature = 0;  // so that a run can be repeated
  question.options = generation_options(batch.answer, {.sampling = sampling});

  BatchSummary summary;
  {
    OcrDisplay display(
        reporter, [&job] { return job.progress(); }, "answering", "rows");
    const auto on_row = [&](const BatchRow& row) {
      summary.add(row);
      if (!row.error.empty()) display.error(fmt::format("{}: {}", row_name(row), row.error));
    };
    try {
      job.run(model, identity, question,
              {.on_text = [&](std::string_view text) { display.output(text); },
               .on_row = on_row,
               .on_note = [&](const std::string& line) { display.note_once(line); }},
              watch.token());
    } catch (const Error&) {
      if (!batch.output.empty() && job.progress().done > 0) {
        display.note_once(fmt::format("finished rows are saved; run the command again{} to resume",
                                      batch.run.overwrites ? ", without --force," : ""));
      }
      throw;
    }
  }
  summary.finish(batch.output, reporter);
}

}  // namespace

void execute(const BatchCommand& batch) {
  // glibc keeps what each thread has freed, and a long run has many threads that each held a whole picture.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  documents::Question question = batch_question(batch);
  const bool is_csv = lower_case(batch.output).ends_with(".csv");
  const documents::BatchOptions options{
      .job = batch.run,
      .format = batch.format.value_or(is_csv ? documents::RowFormat::csv : documents::RowFormat::jsonl),
      .least_confidence = batch.least_confidence,
      .wording = server::as_flag};
  // The model is loaded last, so that a mistake in the arguments costs no download.
  documents::BatchJob job(documents::find_inputs({batch.inputs.begin(), batch.inputs.end()}), batch.output,
                          options);
  Reporter reporter;
  ask_all(job, batch, std::move(question), reporter);
}

}  // namespace fovea::cli
