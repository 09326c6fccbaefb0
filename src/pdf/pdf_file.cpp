#include "pdf/pdf_file.h"

#include <Catalog.h>
#include <ErrorCodes.h>
#include <FileSpec.h>
#include <PDFDocEncoding.h>
#include <Stream.h>
#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "pdf/unicode.h"

namespace fovea::pdf {
namespace {

/// Takes what utf8proc allocated, which is null for bytes that are not UTF-8.
std::string adopted(utf8proc_uint8_t* text) {
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(text, std::free);
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

/// Empty if the encoding lacks a letter.
std::string in_pdf_doc_encoding(const std::string& text) {
  std::string bytes;
  for (const char32_t letter : from_utf8(text)) {
    const Unicode* found = std::ranges::find(pdfDocEncoding, static_cast<Unicode>(letter));
    if (found == std::end(pdfDocEncoding)) return {};
    bytes += static_cast<char>(found - std::begin(pdfDocEncoding));
  }
  return bytes;
}

constexpr int kMostPages = 100'000;

std::unique_ptr<PDFDoc> unlock(const std::function<BaseStream*()>& new_stream, const std::string& password) {
  for (const std::string& form : password_forms(password)) {
    take_poppler_error();
    auto document = std::make_unique<PDFDoc>(new_stream(), GooString(form), GooString(form));
    if (document->isOk()) return document;
    if (document->getErrorCode() != errEncrypted) fail_as_damaged(take_poppler_error());
    if (take_poppler_error().find("security handler") != std::string::npos)
      throw RenderFailure("the PDF is locked in a way that no password opens, such as by a certificate");
  }
  throw RenderFailure(password.empty() ? "the PDF is locked and needs a password"
                                       : "the PDF is locked and the password is wrong");
}

bool is_portfolio(PDFDoc& document) {
  return document.getXRef()->getCatalog().dictLookup("Collection").isDict();
}

bool starts_as_pdf(Stream& stream) {
  std::array<unsigned char, 1024> start{};
  stream.reset();
  const int length = stream.doGetChars(start.size(), start.data());
  return std::string(start.begin(), start.begin() + length).find("%PDF-") != std::string::npos;
}

}  // namespace

std::vector<std::string> password_forms(const std::string& typed) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(typed.c_str());
  const std::string composed = adopted(utf8proc_NFC(bytes));
  std::vector<std::string> forms;
  // Up to revision 4 a password is in PDFDocEncoding. Later ones are in UTF-8, after SASLprep's NFKC.
  for (const std::string& form :
       {typed, in_pdf_doc_encoding(composed), composed, adopted(utf8proc_NFKC(bytes))}) {
    if (!form.empty() && std::ranges::find(forms, form) == forms.end()) forms.push_back(form);
  }
  forms.emplace_back();
  return forms;
}

PdfFile::PdfFile(int descriptor, std::string password)
    : file_(GooFile::open(descriptor)), password_(std::move(password)) {
  add_document([&] { return new FileStream(file_.get(), 0, false, file_->size(), Object(objNull)); },
               file_->size());
  if (is_portfolio(*documents_.front())) add_portfolio(*documents_.front()->getCatalog());
}

void PdfFile::add_document(const std::function<BaseStream*()>& new_stream, Goffset bytes) {
  std::unique_ptr<PDFDoc> document = unlock(new_stream, password_);
  const int count = document->getNumPages();
  if (count < 1) fail_as_damaged(take_poppler_error());
  // Poppler does not verify the page count.
  if (count > kMostPages - pages_ || count > bytes)
    fail_as_damaged(fmt::format("it claims to have {} pages", count));
  if (!documents_.empty() && is_portfolio(*document)) throw RenderFailure("a portfolio within a portfolio");

  document->getCatalog()->getForm();  // once, and not in each worker
  const XfaForm xfa = xfa_form_of(*document);
  if (xfa == XfaForm::dynamic) {
    throw RenderFailure(
        "the PDF is a dynamic XFA form, whose pages do not show its fields; print it to a new PDF from a "
        "viewer "
        "that can show it, such as Firefox");
  }
  if (xfa == XfaForm::perhaps_dynamic)
    unread_ = "the PDF holds an XFA form, whose fields its pages may not show";
  pages_ += count;
  documents_.push_back(std::move(document));
}

bool PdfFile::add_embedded_document(Stream& stream) {
  if (!starts_as_pdf(stream)) return false;
  std::string& bytes = embedded_files_.emplace_back();
  stream.fillString(bytes);
  try {
    add_document([&] { return new MemStream(bytes.data(), 0, std::ssize(bytes), Object(objNull)); },
                 std::ssize(bytes));
    return true;
  } catch (const RenderFailure&) {
    embedded_files_.pop_back();
    return false;
  }
}

void PdfFile::add_portfolio(Catalog& catalog) {
  constexpr std::size_t kMostNames = 5;
  std::vector<std::string> names;
  for (int i = 0; i < catalog.numEmbeddedFiles(); ++i) {
    const std::unique_ptr<FileSpec> entry = catalog.embeddedFile(i);
    EmbFile* file = entry->isOk() ? entry->getEmbeddedFile() : nullptr;
    if (file != nullptr && file->isOk() && add_embedded_document(*file->stream())) continue;
    const GooString* name = entry->getFileName();
    names.push_back(name != nullptr ? quotable(from_text_string(name->toStr())) : "one without a name");
  }
  if (names.empty()) return;
  unread_ =
      fmt::format("the PDF is a portfolio, and {} of its files could not be read as PDFs: {}", names.size(),
                  fmt::join(names.begin(), names.begin() + std::min(names.size(), kMostNames), ", "));
}

Page* PdfFile::page(int number) {
  for (const std::unique_ptr<PDFDoc>& document : documents_) {
    if (number <= document->getNumPages()) return document->getPage(number);
    number -= document->getNumPages();
  }
  return nullptr;
}

}  // namespace fovea::pdf
