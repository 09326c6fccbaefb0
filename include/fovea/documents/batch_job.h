#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/documents/job.h"
#include "fovea/documents/questions.h"

namespace fovea::documents {

enum class RowFormat : std::uint8_t { jsonl, csv };

/// The outcome for one picture, page or clip.
struct BatchRow {
  std::string file;
  int page = 0;        ///< counted from 1; 0 for a single picture, and for a file that could not be opened
  std::string answer;  ///< JSON if there is a schema
  std::vector<FieldConfidence> fields;
  std::string warning;  ///< why a person should check the answer, if they should
  std::string error;    ///< if not empty, there is no answer
  bool is_resumed = false;
};

struct BatchOptions {
  JobOptions job;
  RowFormat format = RowFormat::jsonl;
  double least_confidence = kLeastConfidence;
  RemedyWording wording;  ///< of the rows' errors; unset, they are as Error::what gives them
};

/// Optional callbacks, which run on the thread that runs the job.
struct BatchEvents {
  /// The output of a job that has no file, line by line.
  std::function<void(std::string_view text)> on_text;
  /// In the order of the inputs and their pages.
  std::function<void(const BatchRow&)> on_row;
  /// A line for the user, such as where a copy was kept.
  std::function<void(const std::string& line)> on_note;
};

class RowFile;

/// Asks one question about every picture, page and clip of many files, and writes a row for each. Every
/// answer is saved in a journal beside the output, so a later job resumes where this one stopped.
class BatchJob {
 public:
  /// Locks `output`, and fails unless it may be written, so make the job before you load a model. With an
  /// empty `output` there is no journal, and the rows go to BatchEvents::on_text.
  BatchJob(std::vector<JobInput> inputs, const std::filesystem::path& output, BatchOptions options = {});

  /// May be called once. A file that fails gets a row with the error. It throws if it is stopped, or on an
  /// EngineFailure. The output appears at the end, whole.
  void run(const Model& model, const ModelIdentity& identity, const Question& question,
           const BatchEvents& events = {}, const std::stop_token& stop = {});

  /// In rows. Any thread may call it while the job runs.
  JobProgress progress() const;

 private:
  std::vector<JobInput> inputs_;
  BatchOptions options_;
  std::shared_ptr<RowFile> file_;
  std::shared_ptr<ProgressTracker> progress_;
};

}  // namespace fovea::documents
