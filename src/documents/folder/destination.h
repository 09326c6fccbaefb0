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
#include "fovea/documents/writer.h"

namespace fovea::documents {

/// Takes one document's pages, in order unless it has a journal.
class DocumentOutput {
 public:
  virtual ~DocumentOutput() = default;

  /// If there is a journal, each page must be saved in it before it is added.
  virtual const Journal* journal() const { return nullptr; }

  virtual void add(const Page& page) = 0;
  /// If some pages failed, it may return a remark on where the others were written.
  virtual std::string finish(bool is_whole) = 0;
  /// Lines for the user on copies that were kept and names that were changed, even if `finish` failed.
  virtual std::vector<std::string> notes() const { return {}; }
};

/// Where the text of a job goes. The inputs must outlive it.
class Destination {
 public:
  virtual ~Destination() = default;

  /// For the input of this index. `opened` must outlive the result. Null while another run is at work on it.
  virtual std::unique_ptr<DocumentOutput> try_open(std::size_t input, const OpenedInput& opened) = 0;
  /// Whether try_open would still give null. Only for an input for which it did.
  virtual bool is_taken(std::size_t /*input*/) const { return false; }
  virtual void finish() {}
};

/// Writes a file for each named input, atomically. A file that someone else wrote or edited is replaced only
/// with `overwrites`, and then a copy is kept.
std::unique_ptr<Destination> folder_destination(const std::filesystem::path& folder,
                                                std::span<const JobInput> inputs, Format format,
                                                bool overwrites);

/// Writes one stream, page by page and without figures. If there are several documents, each is one line of
/// JSON or, in the other formats, starts with its name as a title. A PDF is of one document, and comes at
/// the end.
std::unique_ptr<Destination> stream_destination(TextSink sink, std::span<const JobInput> inputs,
                                                Format format);

}  // namespace fovea::documents
