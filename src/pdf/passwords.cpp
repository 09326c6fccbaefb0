#include "pdf/passwords.h"

#include <PDFDocEncoding.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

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

}  // namespace fovea::pdf
