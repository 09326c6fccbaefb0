#include "pdf/writing/source_copy.h"

#include <fmt/core.h>
#include <qpdf/QPDFAcroFormDocumentHelper.hh>
#include <qpdf/QPDFExc.hh>
#include <qpdf/QPDFPageLabelDocumentHelper.hh>

#include <algorithm>
#include <cstdio>

namespace fovea::pdf {
namespace {

/// Whatever refers to the object then refers to nothing, so it is not written.
void erase_object(QPDF& pdf, QPDFObjectHandle object) {
  if (object.isIndirect()) pdf.replaceObject(object.getObjGen(), QPDFObjectHandle::newNull());
}

std::vector<QPDFObjectHandle> items_of(QPDFObjectHandle array) {
  return array.isArray() ? array.getArrayAsVector() : std::vector<QPDFObjectHandle>();
}

/// The page's annotations, and the form fields that they belong to.
std::set<QPDFObjGen> annotations_of(QPDFObjectHandle page) {
  std::set<QPDFObjGen> found;
  for (QPDFObjectHandle node : items_of(page.getKey("/Annots"))) {
    while (node.isIndirect() && node.isDictionary() && found.insert(node.getObjGen()).second)
      node = node.getKey("/Parent");
  }
  return found;
}

}  // namespace

SourceCopy::SourceCopy(const PdfFile& file) {
  std::FILE* const stream = fdopen(kDocumentFile, "rb");  // it lasts as long as the worker
  open([&](QPDF& main, const char* password) { main.processFile("", stream, false, password); },
       file.password());
  for (const std::string& bytes : file.embedded_files()) {
    const auto read = [&](QPDF& part, const char* password) {
      part.processMemoryFile("", bytes.data(), bytes.size(), password);
    };
    append_pages_of(open(read, file.password()));
  }
  if (documents_.size() > 1) pdf().getRoot().removeKey("/Collection");
  pages_ = pdf().getAllPages();
  if (std::ssize(pages_) != file.pages())
    fail_as_damaged(fmt::format("it claims to have {} pages, and has {}", file.pages(), pages_.size()));
}

QPDF& SourceCopy::open(const std::function<void(QPDF&, const char*)>& read, const std::string& password) {
  std::vector<std::string> forms = password_forms(password);
  std::rotate(forms.begin(), forms.end() - 1,
              forms.end());  // the empty one first, to learn whether any is needed
  for (const std::string& form : forms) {
    QPDF& document = documents_.emplace_back();
    document.setSuppressWarnings(true);
    try {
      read(document, form.c_str());
      if (!form.empty() && locked_ == nullptr) locked_ = &document;
      return document;
    } catch (const QPDFExc& error) {
      if (error.getErrorCode() != qpdf_e_password) throw;
      documents_.pop_back();
    }
  }
  throw RenderFailure("the PDF is locked in a way that a copy cannot keep");
}

void SourceCopy::append_pages_of(QPDF& embedded) {
  QPDFAcroFormDocumentHelper form(pdf()), embedded_form(embedded);
  for (const QPDFObjectHandle& page : std::vector(embedded.getAllPages())) {
    pdf().addPage(page, false);
    if (embedded_form.hasAcroForm())
      form.fixCopiedAnnotations(pdf().getAllPages().back(), page, embedded_form);
  }
}

QPDFPageObjectHelper SourceCopy::page(int number) const {
  return {pages_.at(number - 1)};
}

/// A viewer goes on showing each page's number in the source.
void SourceCopy::keep_labels(const std::set<int>& numbers) {
  QPDFPageLabelDocumentHelper labels(pdf());
  QPDFObjectHandle entries = QPDFObjectHandle::newArray();
  for (int index = 0; const int number : numbers) {
    QPDFObjectHandle label = labels.getLabelForPage(number - 1);
    entries.appendItem(QPDFObjectHandle::newInteger(index++));
    entries.appendItem(label.isNull() ? QPDFObjectHandle::parse(fmt::format("<< /S /D /St {} >>", number))
                                      : label);
  }
  pdf().getRoot().replaceKey("/PageLabels", QPDFObjectHandle::newDictionary({{"/Nums", entries}}));
}

void SourceCopy::keep_only(const std::set<int>& numbers) {
  if (numbers.size() == pages_.size()) return;
  keep_labels(numbers);
  QPDFObjectHandle catalog = pdf().getRoot();
  for (const char* key : {"/Outlines", "/StructTreeRoot", "/MarkInfo", "/OpenAction", "/Threads", "/AF"})
    catalog.removeKey(key);
  if (catalog.getKey("/Names").isDictionary()) catalog.getKey("/Names").removeKey("/EmbeddedFiles");
  if (catalog.getKey("/AcroForm").isDictionary()) catalog.getKey("/AcroForm").removeKey("/XFA");

  std::set<QPDFObjGen> spare;
  for (int number = static_cast<int>(pages_.size()); number > 0; --number) {
    if (numbers.contains(number)) continue;
    spare.merge(annotations_of(pages_[number - 1]));
    spare.insert(pages_[number - 1].getObjGen());
    pdf().removePage(pages_[number - 1]);
  }
  for (const int number : numbers) {
    for (const QPDFObjGen& needed : annotations_of(pages_[number - 1])) spare.erase(needed);
    page(number).removeUnreferencedResources();
  }
  for (const QPDFObjGen& id : spare) erase_object(pdf(), pdf().getObject(id));
}

}  // namespace fovea::pdf
