#include "fovea/documents/batch_job.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/error.h"
#include "documents/folder/input.h"
#include "documents/folder/run_progress.h"
#include "documents/paced_tasks.h"
#include "documents/questions/asker.h"
#include "documents/questions/row_file.h"
#include "documents/questions/row_writer.h"

namespace fovea::documents {
namespace {

/// An open input. A picture reaches the model as it is, where a Document would scale it down first.
struct BatchSource {
  std::size_t index = 0;
  std::string digest;  ///< taken first, so that a change meanwhile shows in the next run
  std::optional<Image> picture;
  std::optional<Document> pdf;
  std::optional<Video> video;
  std::vector<int> chosen;

  int pages() const { return pdf ? pdf->pages() : picture ? picture->page_count() : 1; }
};

void add_warning(BatchRow& row, const std::string& more) {
  if (!more.empty()) row.warning += row.warning.empty() ? more : "; " + more;
}

/// Empty without frames.
std::string sampling_of(const VideoCost& clip) {
  if (clip.frames.empty()) return "";
  return fmt::format("frames {} at {}x{}\n", fmt::join(clip.frames, " "), clip.size.width, clip.size.height);
}

/// One run of a job. It makes a task for each row, and gathers the output.
class BatchRun {
 public:
  BatchRun(std::span<const JobInput> inputs, const BatchOptions& options, RowFile* file,
           ProgressTracker& progress, const Asker& asker, std::string settings)
      : inputs_(inputs),
        options_(options),
        file_(file),
        progress_(progress),
        asker_(asker),
        settings_(std::move(settings)) {}

  using Deliver = std::function<void(const BatchRow& row, const std::string& picture)>;

  /// Empty after the last row's.
  PacedTask next_task(const Deliver& deliver, const std::stop_token& stop) {
    if (!source_ || started_ == source_->chosen.size()) {
      if (opened_ == inputs_.size()) return {};
      const std::size_t index = opened_++;
      source_.reset();
      started_ = 0;
      const std::optional<Error> failure = failure_of(inputs_[index], [&] { source_ = open(index, stop); });
      progress_.count(index, source_ ? source_->chosen.size() : 0);
      if (failure) {
        return [&deliver, row = failed_row(inputs_[index], *failure)](const Pacing&, const std::stop_token&) {
          return Delivery([&deliver, row] { deliver(row, ""); });
        };
      }
    }
    return [this, &deliver, source = source_, number = source_->chosen[started_++]](
               const Pacing& paced, const std::stop_token& stopping) -> Delivery {
      const std::string picture = fmt::format("{}:{}", source->digest, number);
      const JobInput& input = inputs_[source->index];
      BatchRow row;
      const auto work = [&] {
        const VideoCost clip = source->video ? asker_.cost_of(*source->video) : VideoCost();
        row = obtain(*source, number, digest_of(picture + settings_ + sampling_of(clip)), paced, stopping);
        add_warning(row, clip.notice);
      };
      if (const std::optional<Error> failure = failure_of(input, work)) row = failed_row(input, *failure);
      row.file = input.path;
      row.page = source->pdf || source->pages() > 1 ? number : 0;
      add_warning(row, describe_doubts(row.fields, options_.least_confidence));
      progress_.end({source->index, number});
      return [&deliver, picture, done = std::move(row)] { deliver(done, picture); };
    };
  }

 private:
  std::shared_ptr<const BatchSource> open(std::size_t index, const std::stop_token& stop) const {
    const JobInput& input = inputs_[index];
    BatchSource source{.index = index};
    if (asker_.reads_video() && looks_like_video(input)) {
      source.video = open_video(input, stop);
      if (file_ != nullptr) source.digest = source.video->digest(stop);
    } else {
      if (file_ != nullptr) source.digest = input_digest(input, stop);
      source.picture = input_picture(input);
      if (!source.picture) source.pdf = open_input(input, options_.job.open, stop);
    }
    source.chosen = options_.job.pages.within(source.pages());
    return std::make_shared<BatchSource>(std::move(source));
  }

  BatchRow obtain(const BatchSource& source, int number, const std::string& key, const Pacing& paced,
                  const std::stop_token& stop) const {
    if (std::optional<BatchRow> known = file_ && !options_.job.overwrites ? file_->find(key) : std::nullopt) {
      known->is_resumed = true;
      return std::move(*known);
    }
    BatchRow row;
    const auto rendered = [&] {
      RenderedPage page = source.pdf->page(number, asker_.page_side(), stop);
      for (const Concern& concern : page.concerns) add_warning(row, concern.message);
      return Image::from_pixels(std::move(page.pixels), inputs_[source.index].path);
    };
    const Part picture = source.video ? Part(*source.video)
                         : source.pdf ? rendered()
                                      : source.picture->page(number - 1);
    Answer answer = asker_.ask(picture, paced(progress_.follow({source.index, number})), stop);
    if (answer.completion.finish_reason != FinishReason::stop)
      add_warning(row, fmt::format("cut short after {} tokens", answer.completion.tokens.size()));
    row.answer = std::move(answer.completion.text);
    row.fields = std::move(answer.fields);
    if (file_ != nullptr) file_->save(key, row);
    return row;
  }

  BatchRow failed_row(const JobInput& input, const Error& error) const {
    std::string message = options_.wording ? error.message(options_.wording) : error.what();
    if (const std::string name = input.path.string() + ": "; message.starts_with(name))
      message.erase(0, name.size());
    return {.file = input.path, .error = std::move(message)};
  }

  std::span<const JobInput> inputs_;
  const BatchOptions& options_;
  RowFile* file_;
  ProgressTracker& progress_;
  const Asker& asker_;
  std::string settings_;

  std::size_t opened_ = 0;
  std::shared_ptr<const BatchSource> source_;
  std::size_t started_ = 0;  ///< of its chosen pages
};

}  // namespace

BatchJob::BatchJob(std::vector<JobInput> inputs, const std::filesystem::path& output, BatchOptions options)
    : inputs_(std::move(inputs)), options_(std::move(options)) {
  std::erase_if(inputs_, [&](const JobInput& input) {
    std::error_code absent;
    return !input.bytes && std::filesystem::equivalent(input.path, output, absent) &&
           !looks_like_document(input) && !looks_like_video(input);
  });
  if (inputs_.empty()) fail("there is no picture to ask about");
  if (inputs_.size() == 1 && inputs_.front().failure) throw Error(*inputs_.front().failure);
  if (!output.empty()) file_ = std::make_shared<RowFile>(output, inputs_, options_.job);
  progress_ = std::make_shared<ProgressTracker>(inputs_.size());
}

void BatchJob::run(const Model& model, const ModelIdentity& identity, const Question& question,
                   const BatchEvents& events, const std::stop_token& stop) {
  const Asker asker(model, question);
  const RowWriter writer(options_.format, question.schema);
  std::string text;
  std::vector<std::string> answered;
  const auto write = [&](const std::string& line) {
    if (file_) text += line;
    if (!file_ && events.on_text) events.on_text(line);
  };
  const BatchRun::Deliver deliver = [&](const BatchRow& row, const std::string& picture) {
    write(writer.line(row));
    if (file_ && row.error.empty()) answered.push_back(picture);
    if (events.on_row) events.on_row(row);
  };

  BatchRun batch(inputs_, options_, file_.get(), *progress_, asker,
                 file_ ? digest_of(identity.arithmetic + identity.model + asker.settings()) : "");
  const std::jthread counter([&](const std::stop_token& ended) {
    count_pages_ahead(inputs_, options_.job, *progress_, ended, asker.reads_video());
  });
  write(writer.header());
  run_paced([&] { return batch.next_task(deliver, stop); }, options_.job.pipeline, stop);
  if (!file_) return;
  for (const std::string& note : std::exchange(file_, nullptr)->publish(text, answered)) {
    if (events.on_note) events.on_note(note);
  }
}

JobProgress BatchJob::progress() const {
  return progress_->snapshot();
}

}  // namespace fovea::documents
