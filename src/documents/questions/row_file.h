#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "documents/folder/output_files.h"
#include "fovea/documents/batch_job.h"

// A stored format, which must stay readable. The journal of out.csv and out.jsonl is that of a document called
// out.rows. It has a file row-KEY for each answer, where KEY is a digest of the picture, the model and the
// question. Version 1 is two lines:
//
//   fovea-row 1 DIGEST                                                     of all that follows this line
//   {"answer":TEXT,"fields":[[NAME,CONFIDENCE],...],"warning":TEXT}        the warning is without the doubts

namespace fovea::documents {

/// A batch's output file and its journal, which is locked while this exists.
class RowFile {
 public:
  /// Fails if another run has the journal, or if `path` is someone's own file and may not be replaced.
  RowFile(const std::filesystem::path& path, std::span<const JobInput> inputs, const JobOptions& options);

  /// Has only the answer, its fields and its warning. Any thread may find and save.
  std::optional<BatchRow> find(const std::string& key) const;
  void save(const std::string& key, const BatchRow& row);

  /// `pictures` identify those that have an answer in `text`. The earlier file is kept as a copy if it
  /// answered any other, or was edited. Returns a line for the user about each copy.
  std::vector<std::string> publish(const std::string& text, const std::vector<std::string>& pictures);

 private:
  std::filesystem::path folder_;
  std::string name_;
  bool overwrites_;
  Journal journal_;
  std::vector<std::string> notes_;
  OutputFiles files_;
  std::mutex saving_;  ///< equal pictures have one key
};

}  // namespace fovea::documents
