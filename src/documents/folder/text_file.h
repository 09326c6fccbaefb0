#pragma once

#include <optional>
#include <span>
#include <string>

#include "documents/folder/figure_files.h"
#include "documents/folder/output_files.h"
#include "documents/folder/paged_text.h"

namespace fovea::documents {

/// What a job has to write for one document.
struct TextPlan {
  const OutputNames& names;
  const OutputFiles& files;
  const OpenedInput& input;
  std::string title;
  Format format;
  std::span<const int> numbers;  ///< ascending: the chosen pages that were read, and those of earlier runs
  bool overwrites;               ///< replaces the user's edits on the chosen pages
};

/// A file to be written from the journal, and what is there under its name.
class PlannedOutput {
 public:
  virtual ~PlannedOutput() = default;

  /// Whether the file that is there may have pages of the document that this one lacks.
  bool would_drop_pages() const;

  /// Whether this one covers all the pages of `found`, so that no backup is needed.
  bool supersedes(const FoundOutput& found) const;

 protected:
  PlannedOutput(const TextPlan& plan, const std::string& name);

  /// Whether the file that is there is this one, or was before a person corrected it.
  virtual bool is_current() const = 0;

  const TextPlan& plan_;
  FoundOutput found_;
  TextOrigin origin_;  ///< the derived class adds the digests of the pages' texts
};

/// One text of a document with its figures, as the journal has them. Only `write` changes any file.
class TextFile : public PlannedOutput {
 public:
  TextFile(const TextPlan& plan, const std::string& name);

  /// In an edited file, only the chosen pages are replaced if its page markers are intact. A backup is kept
  /// if edits would be lost, or the text of a page that the document no longer has.
  void write() const;

 private:
  struct Splice {
    std::string text;
    bool drops_edits = false;
  };

  bool is_current() const override { return found_.stands_for(digest_); }
  Writer make_writer() const;
  void write_text(const TextSink& sink) const;
  std::optional<Splice> splice() const;

  FigureFiles figures_;
  std::string digest_;
};

}  // namespace fovea::documents
