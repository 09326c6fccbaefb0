#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "documents/folder/disk.h"
#include "documents/folder/input.h"
#include "documents/folder/journal.h"
#include "documents/folder/naming.h"
#include "documents/output/writer.h"

namespace fovea::documents {

/// Takes one document's pages, in order unless it has a journal.
class DocumentOutput {
 public:
  virtual ~DocumentOutput() = default;

  /// If there is one, a page must be saved there before it is added.
  virtual const Journal* journal() const { return nullptr; }

  virtual void add(const Page& page) = 0;
  /// Returns a remark for the user on where the pages of a document that is not whole went. May be empty.
  virtual std::string finish(bool is_whole) = 0;
  /// Lines for the user on copies that were kept and names that were changed, even if `finish` failed.
  virtual std::vector<std::string> notes() const { return {}; }
};

/// Where the text of a run goes. The inputs must outlive it.
class Destination {
 public:
  /// A file for each input, under its `names`, which appears whole or not at all. Fails if `folder` cannot be
  /// written. Only with `overwrites` does it replace a file that someone else wrote or edited, and then it
  /// keeps a copy.
  static std::unique_ptr<Destination> folder(const std::filesystem::path& folder,
                                             std::span<const Input> inputs, std::vector<OutputNames> names,
                                             Format format, bool overwrites);

  /// One stream, page by page, without figures. Of several documents, each is a line of JSON, or else starts
  /// with its name as a title.
  static std::unique_ptr<Destination> stream(TextSink sink, std::span<const Input> inputs, Format format);

  virtual ~Destination() = default;

  /// For the input of this index. `opened` must outlive the result. Null while another run is at work on it.
  virtual std::unique_ptr<DocumentOutput> try_open(std::size_t input, const OpenedInput& opened) = 0;
  /// Whether try_open would still give null. Only for an input for which it did.
  virtual bool is_taken(std::size_t /*input*/) const { return false; }
  virtual void finish() {}
};

}  // namespace fovea::documents
