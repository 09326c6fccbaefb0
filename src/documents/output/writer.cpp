#include "fovea/documents/writer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "documents/output/formats.h"
#include "fovea/types/error.h"

namespace fovea::documents {
namespace {

constexpr std::array<std::string_view, 5> kFormatNames = {"md", "txt", "html", "json", "pdf"};

std::string formatted_page(Format format, const Page& page, const FigureLink& link) {
  if (format == Format::md) return output::markdown_page(page, link);
  if (format == Format::txt) return output::text_page(page);
  return format == Format::html ? output::html_page(page, link) : page_to_json(page, link);
}

}  // namespace

std::string_view format_name(Format format) {
  return kFormatNames.at(static_cast<std::size_t>(format));
}

std::optional<Format> format_named(std::string_view name) {
  const auto* const found = std::ranges::find(kFormatNames, name);
  if (found == kFormatNames.end()) return std::nullopt;
  return static_cast<Format>(found - kFormatNames.begin());
}

Writer::Writer(Format format, std::string name, FigureLink link)
    : format_(format), name_(std::move(name)), link_(std::move(link)) {
  if (format == Format::pdf) throw Error("a Writer gives only text; a PDF takes a PdfWriter");
}

std::string Writer::begin() const {
  if (format_ == Format::html) return output::html_head(name_);
  return format_ == Format::json ? output::json_head(name_) : "";
}

std::string Writer::page(const Page& page) {
  const std::string text = formatted_page(format_, page, link_);
  // Plain text has no page numbers, so its empty pages need their separators too.
  if (text.empty() && format_ != Format::txt) return "";
  if (std::exchange(has_page_, true)) separators_ += output::marks_of(format_).between;
  has_text_ |= !text.empty();
  return has_text_ ? std::exchange(separators_, {}) + text : "";
}

std::string Writer::end() const {
  if (format_ == Format::html) return "</main>\n</body>\n</html>\n";
  return format_ == Format::json ? "\n]}\n" : "";
}

}  // namespace fovea::documents
