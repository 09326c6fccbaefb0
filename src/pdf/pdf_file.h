#pragma once

#include <PDFDoc.h>
#include <Page.h>
#include <goo/gfile.h>

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "pdf/poppler_errors.h"

namespace fovea::pdf {

/// The bytes that a PDF may mean by a password that was typed in UTF-8, likeliest first. The last is empty,
/// which opens a file that only restricts what may be done with it.
std::vector<std::string> password_forms(const std::string& typed);

/// An open PDF. A portfolio's pages are its cover's, and then those of each PDF in it.
class PdfFile {
 public:
  /// Throws RenderFailure.
  PdfFile(int descriptor, std::string password);

  int pages() const { return pages_; }

  /// From 1. Null if the file lacks it. The first call for a late page walks the page tree up to it.
  Page* page(int number);

  /// What the file holds beyond its pages. Empty if there is nothing.
  const std::string& unread_content() const { return unread_; }

  const std::string& password() const { return password_; }
  /// The PDFs of a portfolio that have pages here.
  const std::list<std::string>& embedded_files() const { return embedded_files_; }

 private:
  void add_document(const std::function<BaseStream*()>& new_stream, Goffset bytes);
  bool add_embedded_document(Stream& stream);
  void add_portfolio(Catalog& catalog);

  std::unique_ptr<GooFile> file_;
  std::string password_;
  std::list<std::string> embedded_files_;
  std::vector<std::unique_ptr<PDFDoc>> documents_;
  int pages_ = 0;
  std::string unread_;
};

/// Poppler does not lay out XFA forms. A static one also has its fields on ordinary pages.
enum class XfaForm : std::uint8_t { none_or_static, perhaps_dynamic, dynamic };

XfaForm xfa_form_of(PDFDoc& document);

/// Poppler draws a field that has no stored appearance in the form's fonts alone. This adds installed fonts
/// for the letters that those lack. Returns false if a value runs from right to left, which it draws
/// reversed.
bool prepare_fields(Page& page);

}  // namespace fovea::pdf
