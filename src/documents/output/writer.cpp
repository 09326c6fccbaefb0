#include "documents/output/writer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "documents/output/formats.h"
#include "documents/output/page_json.h"

namespace fovea::documents {
namespace {

constexpr std::array<std::string_view, 4> kFormatNames = {"md", "txt", "html", "json"};

/// Every format is a head, pages with something between them, and an end.
class JoiningWriter final : public Writer {
 public:
  struct Parts {
    std::string head;
    std::string (*page)(const Page&, const FigureLink&);
    std::string_view between;
    std::string_view end;
    bool counts_empty_pages = false;  ///< where only `between` tells which page is which
  };

  JoiningWriter(Parts parts, FigureLink link) : parts_(std::move(parts)), link_(std::move(link)) {}

  std::string begin() override { return parts_.head; }

  std::string page(const Page& page) override {
    const std::string text = parts_.page(page, link_);
    if (text.empty() && !parts_.counts_empty_pages) return "";
    if (std::exchange(has_page_, true)) owed_ += parts_.between;
    has_text_ |= !text.empty();
    return has_text_ ? std::exchange(owed_, {}) + text : "";
  }

  std::string end() override { return std::string(parts_.end); }

 private:
  Parts parts_;
  FigureLink link_;
  bool has_page_ = false;
  bool has_text_ = false;
  std::string owed_;  ///< held back, so that a document without any text stays empty
};

JoiningWriter::Parts parts_of(Format format, std::string_view name) {
  switch (format) {
    case Format::md:
      return {"", output::markdown_page, "\n", ""};
    case Format::txt:
      return {.page = [](const Page& page, const FigureLink&) { return output::text_page(page); },
              .between = "\f\n",
              .counts_empty_pages = true};
    case Format::html:
      return {output::html_head(name), output::html_page, "", output::kHtmlEnd};
    case Format::json:
      break;
  }
  return {output::json_head(name), page_to_json, ",\n", output::kJsonEnd};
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

std::unique_ptr<Writer> Writer::make(Format format, std::string name, FigureLink link) {
  return std::make_unique<JoiningWriter>(parts_of(format, name), std::move(link));
}

}  // namespace fovea::documents
