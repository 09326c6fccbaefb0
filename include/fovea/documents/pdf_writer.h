#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string_view>

#include "fovea/documents/document.h"
#include "fovea/documents/page.h"

namespace fovea {
struct NamedFile;
}  // namespace fovea

namespace fovea::documents {

/// Makes a searchable PDF: a document's own pages, with what was read from them as invisible text. A locked
/// PDF keeps its passwords. The work is held in a temporary file, and error messages start with the
/// document's name.
class PdfWriter {
 public:
  explicit PdfWriter(Document document);
  PdfWriter(PdfWriter&&) noexcept;
  ~PdfWriter();

  /// Pages come in ascending order, and those that are never added are left out. Returns the bytes that the
  /// page takes in the temporary file.
  std::size_t add(const Page& page, const std::stop_token& stop = {});

  /// Makes the PDF, and returns its size. Call it once, after adding at least one page.
  std::size_t finish(const std::stop_token& stop = {});

  /// Gives the finished PDF to `sink` in pieces, as often as it is called.
  void copy_to(const std::function<void(std::string_view)>& sink) const;

 private:
  Document document_;
  std::unique_ptr<NamedFile> file_;
  int last_number_ = 0;
  std::size_t start_ = 0;  ///< of the PDF in the file, once it is finished
};

}  // namespace fovea::documents
