#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/documents/pipeline.h"
#include "fovea/documents/writer.h"
#include "fovea/types/error.h"

namespace fovea::documents {

/// A file for a job to read.
struct JobInput {
  std::filesystem::path path;   ///< as messages name it
  std::filesystem::path place;  ///< the relative path that the output folder mirrors, with the file's name
  std::optional<std::string> bytes;  ///< its contents, if it is not on disk
  std::optional<Error> failure;      ///< set if it is already known to be unreadable

  /// The names of its output and its journal, which a job sets. They depend on all the inputs, so to divide a
  /// job, prepare it whole and give its named inputs to the smaller jobs.
  std::string stem;
  std::string journal;
  /// The caller chose `stem`, so the job fails where it would take another name.
  bool keeps_stem = false;
};

/// The files that `paths` name or contain, each once: in the order of `paths`, and sorted within a folder.
/// Hidden files are skipped, and so are fovea's outputs, which in the folder `output` are also known by name.
/// Fails if a path does not exist.
///
/// The places of a single folder's files are relative to that folder. With several paths, each goes under its
/// own name, preceded by as many parent folders as it takes to tell equal names apart.
std::vector<JobInput> find_inputs(const std::vector<std::filesystem::path>& paths,
                                  const std::filesystem::path& output = {});

/// Tells a journal which model read a page. It does not depend on where the model's files are.
struct ModelIdentity {
  std::string model;
  std::string arithmetic;  ///< the precision and the KV cache's type, which journals of layout 1 lack
};

/// Takes the arguments of Model::load. It hashes only samples of large files, so it is quick.
ModelIdentity model_identity(const std::string& name, const ModelOptions& options = {});

struct JobOptions {
  OpenOptions open;
  PageRanges pages = PageRanges();
  PipelineOptions pipeline;
  /// Reads pages again even if the journal has them, and replaces edited outputs, keeping a copy of each.
  bool overwrites = false;
};

enum class PageOrigin : std::uint8_t { read, resumed };

/// Optional callbacks, which run on the thread that runs the job. `input` is an index into the job's inputs.
struct JobEvents {
  /// The output of a job that has no folder, piece by piece.
  std::function<void(std::string_view text)> on_text;
  /// The pages of one document come in order.
  std::function<void(std::size_t input, const Page&, PageOrigin)> on_page;
  /// At most once for each input. The message names the input.
  std::function<void(std::size_t input, const Error&)> on_failure;
  /// A line for the user that reports no failure, such as where a copy was kept. It names the input.
  std::function<void(std::size_t input, const std::string& line)> on_note;
  /// All remaining inputs are locked by other jobs, and this is the first of them.
  std::function<void(std::size_t input)> on_wait;
};

/// In pages.
struct JobProgress {
  std::int64_t done = 0;
  std::int64_t total = 0;
  bool is_total_final = false;  ///< false while documents are still being counted
  double read = 0;              ///< the model's work so far, including fractions of the pages in flight
  double left = 0;
};

class ProgressTracker;

/// Reads many documents into a folder, with a file for each. Every page is saved in a journal there, so a
/// later job resumes where this one stopped. Jobs in several processes may share the folder.
class ReadingJob {
 public:
  /// With an empty `folder` there is no journal, and the text goes to JobEvents::on_text without figures.
  /// Format::pdf then takes only one input.
  ReadingJob(std::vector<JobInput> inputs, std::filesystem::path folder, Format format = Format::md,
             JobOptions options = {});

  /// Optional, and useful before a model is loaded. Returns false if no input can be read; each then has its
  /// `failure`. Otherwise it names the outputs and creates the folder.
  bool prepare(const std::stop_token& stop = {});

  /// Reads every input, and may be called once. A document's failure is only reported to `events`. It throws
  /// if it is stopped, or on an EngineFailure such as a full disk. `model` is called at most once, and only
  /// with a folder, for the first page that a model has read.
  void run(const Reader& reader, std::function<ModelIdentity()> model, const JobEvents& events = {},
           const std::stop_token& stop = {});
  void run(const Reader& reader, const ModelIdentity& model, const JobEvents& events = {},
           const std::stop_token& stop = {}) {
    run(
        reader, [&model] { return model; }, events, stop);
  }

  const std::vector<JobInput>& inputs() const { return inputs_; }

  /// Any thread may call it while the job runs.
  JobProgress progress() const;

 private:
  std::vector<JobInput> inputs_;
  std::filesystem::path folder_;
  Format format_;
  JobOptions options_;
  std::shared_ptr<ProgressTracker> progress_;
};

}  // namespace fovea::documents
