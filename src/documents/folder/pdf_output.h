#pragma once

#include <string>

#include "documents/folder/text_file.h"

namespace fovea::documents {

/// A document's searchable PDF, as the journal has its pages. It is used as a TextFile is, but a file that a
/// person has edited cannot be spliced.
class PdfOutput : public PlannedOutput {
 public:
  PdfOutput(const TextPlan& plan, const std::string& name);

  /// A backup is kept if edits would be lost, or a page that the document no longer has.
  void write() const;

 private:
  bool is_current() const override;
};

}  // namespace fovea::documents
