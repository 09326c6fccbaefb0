#pragma once

#include <fmt/format.h>

#include <memory>
#include <string>
#include <vector>

#include "fovea/documents/document.h"

// PDFs written by hand, for what no library would write.

namespace fovea::documents::source_test {

struct PdfPage {
  std::string content;
  std::string entries = "/MediaBox [0 0 200 100]";
};

struct PdfParts {
  std::string object = "null";  ///< number 3, which each page can draw as /I
  std::string title;
  std::string catalog;                                                          ///< further entries
  std::string font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>";  ///< each page's /F
};

inline std::string pdf_stream(const std::string& entries, const std::string& bytes) {
  return fmt::format("<< {} /Length {} >>\nstream\n{}\nendstream", entries, bytes.size(), bytes);
}

/// Each page can also write in bold with /B, and with no opacity after `/Clear gs`.
inline std::string pdf(const std::vector<PdfPage>& pages, const PdfParts& parts = {}) {
  std::vector<std::string> objects = {"<< /Type /Catalog /Pages 2 0 R " + parts.catalog + " >>", "",
                                      parts.object, "<< /Title (" + parts.title + ") >>"};
  std::string kids;
  for (const PdfPage& page : pages) {
    objects.push_back(page.content.starts_with("<<") ? page.content : pdf_stream("", page.content));
    objects.push_back(fmt::format(
        "<< /Type /Page /Parent 2 0 R /Contents {} 0 R {} /Resources << /XObject << /I 3 0 R >> "
        "/ExtGState << /Clear << /ca 0 >> >> "
        "/Font << /F {} /B << /Type /Font /Subtype /Type1 /BaseFont /Times-BoldItalic >> >> >> >>",
        objects.size(), page.entries, parts.font));
    kids += fmt::format("{} 0 R ", objects.size());
  }
  objects[1] = fmt::format("<< /Type /Pages /Kids [{}] /Count {} >>", kids, pages.size());
  std::string file = "%PDF-1.4\n",
              table = fmt::format("xref\n0 {}\n0000000000 65535 f \n", objects.size() + 1);
  for (std::size_t i = 0; i < objects.size(); ++i) {
    table += fmt::format("{:010} 00000 n \n", file.size());
    file += fmt::format("{} 0 obj\n{}\nendobj\n", i + 1, objects[i]);
  }
  return fmt::format("{}{}trailer\n<< /Size {} /Root 1 0 R /Info 4 0 R >>\nstartxref\n{}\n%%EOF\n", file,
                     table, objects.size() + 1, file.size());
}

inline Document opened(std::string bytes, const OpenOptions& options = {}) {
  return Document::from_bytes(std::move(bytes), "a.pdf", options, {});
}

inline std::vector<int> colour_at(const RgbImage& image, int x, int y) {
  const auto pixel = image.pixels.begin() + (y * image.size.width + x) * 3;
  return {pixel, pixel + 3};
}

inline constexpr const char* kRedBottomLeft = "1 0 0 rg 0 0 50 50 re f";

}  // namespace fovea::documents::source_test
