#pragma once

#include "documents/folder/journal_entry.h"
#include "fovea/documents/job.h"

namespace fovea::documents {

/// Runs `work`, and returns its error if that concerns only this input. Any other error is rethrown.
std::optional<Error> failure_of(const JobInput& input, const std::function<void()>& work);

Document open_input(const JobInput& input, const OpenOptions& options, const std::stop_token& stop);

/// Nothing unless the file starts as a picture does.
std::optional<Image> input_picture(const JobInput& input);

/// Whether the file starts as a video does.
bool looks_like_video(const JobInput& input);
Video open_video(const JobInput& input, const std::stop_token& stop);

/// Empty for a file that is no document, since that may be a video of any size.
std::string input_digest(const JobInput& input, const std::stop_token& stop);

/// PageRanges::within, with the input's name in its errors.
std::vector<int> chosen_pages(const JobInput& input, const PageRanges& ranges, const Document& document);

/// Whether the file starts as a PDF or a picture does.
bool looks_like_document(const JobInput& input);

/// What a run knows of an input once it is open.
struct OpenedInput {
  std::string digest;
  int pages = 0;
  std::vector<int> chosen;  ///< ascending
  bool needs_password = false;
  /// Whether the file still has a page that was read earlier. It renders the page to find out.
  std::function<bool(const JournalEntry&)> has_page;
  const Document* document = nullptr;
  std::stop_token stop;  ///< the run's
};

}  // namespace fovea::documents
