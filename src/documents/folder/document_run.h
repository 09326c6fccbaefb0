#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "documents/folder/destination.h"
#include "documents/folder/run_progress.h"
#include "documents/on_demand.h"

namespace fovea::documents {

/// What the documents of a running job share.
struct JobContext {
  std::span<const JobInput> inputs;
  const Reader& reader;
  OnDemand<ModelIdentity>& model;
  const JobOptions& options;
  const JobEvents& events;
  Destination& destination;
  ProgressTracker& progress;
};

/// Reads one input: it makes a task for each page, and writes the output after the last. Its tasks keep it
/// alive.
class DocumentRun : public std::enable_shared_from_this<DocumentRun> {
 public:
  /// Fails if the input cannot be read, or has none of the chosen pages.
  DocumentRun(const JobContext& job, std::size_t input, const std::stop_token& stop);

  /// False while another run is at work on it.
  bool try_start();

  /// Empty after the last page's.
  PageTask next_task();

 private:
  struct PageOutcome {
    Page page;
    PageOrigin origin = PageOrigin::read;
    std::optional<Error> failure;
  };

  PageOutcome obtain(int number, const ReadPage& read, const std::stop_token& stop) const;
  /// The digests that say that this job would have read `page` so. It writes the first.
  std::vector<std::string> settings_for(const Page& page) const;
  bool has_page(const JournalEntry& entry) const;
  Error page_failure(int number, const Error& error) const;
  void deliver(int number, const PageOutcome& outcome);
  void add_pages_of_earlier_runs();
  void finish();

  const JobContext& job_;
  std::size_t index_;
  const JobInput& input_;
  std::stop_token stop_;
  OpenedInput opened_;  ///< its digest is taken first, so that a change meanwhile shows in the next run
  Document document_;
  std::unique_ptr<DocumentOutput> output_;

  std::size_t started_ = 0;
  int failed_pages_ = 0;
  std::optional<Error> first_failure_;
};

}  // namespace fovea::documents
