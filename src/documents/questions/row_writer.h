#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "fovea/documents/batch_job.h"

namespace fovea::documents {

/// Formats rows as JSON Lines or as CSV.
class RowWriter {
 public:
  /// `schema` may be empty. It alone decides the columns.
  RowWriter(RowFormat format, const std::string& schema);

  /// Empty for JSON Lines.
  std::string header() const;
  std::string line(const BatchRow& row) const;

 private:
  using KeyPath = std::vector<std::string>;

  void add_columns(const JsonValue& root, const JsonValue& schema, const KeyPath& path,
                   std::vector<const JsonValue*> ancestors);
  std::string json_line(const BatchRow& row) const;
  std::string csv_line(const BatchRow& row) const;

  RowFormat format_;
  std::vector<KeyPath> columns_;  ///< none without a schema; an empty path is the whole answer
};

}  // namespace fovea::documents
