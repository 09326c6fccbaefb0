#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "documents/folder/run.h"
#include "fovea/types/error.h"

namespace fovea::documents {

/// Does the work, and returns the message of a failure that other documents need not share, or else nothing.
std::optional<std::string> failure_of(const Input& input, const std::function<void()>& work);

/// One input on its way through the pipeline. Its tasks keep it alive.
class DocumentRun : public std::enable_shared_from_this<DocumentRun> {
 public:
  /// Fails if the input cannot be read, or has none of the chosen pages.
  DocumentRun(const Run& run, std::size_t input, const std::stop_token& stop);

  /// False while another run is at work on it.
  bool try_start();

  /// Empty after the last page's.
  PageTask next_task();

 private:
  struct Outcome {
    Page page;
    PageOrigin origin = PageOrigin::read;
    std::optional<std::string> failure;
  };

  Outcome obtain(int number, const ReadPage& read, const std::stop_token& stop) const;
  bool has_page(const JournalEntry& entry) const;
  std::string page_failure(int number, std::string_view cause) const;
  void deliver(int number, const Outcome& outcome);
  void add_pages_of_earlier_runs();
  void finish();

  const Run& run_;
  std::size_t index_;
  const Input& input_;
  std::stop_token stop_;
  OpenedInput opened_;  ///< its digest is taken first, so that a change meanwhile shows in the next run
  std::string settings_digest_;
  std::string layout_1_settings_digest_;
  std::shared_ptr<const Document> document_;
  std::unique_ptr<DocumentOutput> output_;

  std::size_t started_ = 0;
  int failed_pages_ = 0;
  std::string first_failure_;
};

}  // namespace fovea::documents
