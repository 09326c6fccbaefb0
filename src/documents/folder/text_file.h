#pragma once

#include <optional>
#include <span>
#include <string>

#include "documents/folder/figure_files.h"
#include "documents/folder/output_files.h"
#include "documents/folder/paged_text.h"

namespace fovea::documents {

/// What a run has to write for one document.
struct Edition {
  const OutputNames& names;
  const OutputFiles& files;
  const OpenedInput& input;
  std::string title;
  Format format;
  std::span<const int> numbers;  ///< ascending: the chosen pages that were read, and those of earlier runs
  bool overwrites;               ///< a person's work on the chosen pages
};

/// One text of a document with its figures, as the journal has them. Only `write` changes any file.
class TextFile {
 public:
  TextFile(const Edition& edition, const std::string& name);

  /// Whether the file that is there may have pages of the document that this text lacks.
  bool would_drop_pages() const;

  /// Of an edited file, only the chosen pages are replaced, if its page markers allow. A copy is kept if a
  /// person's work goes, or the text of a page that the document no longer has.
  void write() const;

  /// Whether this text makes a copy of that one needless.
  bool supersedes(const FoundOutput& found) const;

 private:
  struct Splice {
    std::string text;
    bool drops_edits = false;
  };

  std::unique_ptr<Writer> make_writer() const;
  void write_text(const TextSink& sink) const;
  std::optional<Splice> splice() const;

  const Edition& edition_;
  FoundOutput found_;
  TextOrigin origin_;
  FigureFiles figures_;
  std::string digest_;
};

}  // namespace fovea::documents
