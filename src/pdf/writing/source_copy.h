#pragma once

#include <qpdf/QPDF.hh>
#include <qpdf/QPDFPageObjectHelper.hh>

#include <list>
#include <set>
#include <vector>

#include "pdf/pdf_file.h"

namespace fovea::pdf {

/// A PdfFile as qpdf reads it, to be changed and written. A portfolio becomes one PDF with all its pages.
class SourceCopy {
 public:
  explicit SourceCopy(const PdfFile& file);

  QPDF& pdf() { return documents_.front(); }

  /// The document whose encryption the copy must have: the first that needs a password, or else the main one.
  QPDF& strictest() { return locked_ != nullptr ? *locked_ : pdf(); }

  /// From 1.
  QPDFPageObjectHelper page(int number) const;

  /// Removes all other pages, and whatever could give away what they hold.
  void keep_only(const std::set<int>& numbers);

 private:
  QPDF& open(const std::function<void(QPDF&, const char* password)>& read, const std::string& password);
  void append_pages_of(QPDF& embedded);
  void keep_labels(const std::set<int>& numbers);

  std::list<QPDF> documents_;
  QPDF* locked_ = nullptr;
  std::vector<QPDFObjectHandle> pages_;
};

}  // namespace fovea::pdf
