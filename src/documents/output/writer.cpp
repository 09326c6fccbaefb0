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
  };

  JoiningWriter(Parts parts, FigureLink link) : parts_(std::move(parts)), link_(std::move(link)) {}

  std::string begin() override { return parts_.head; }

  std::string page(const Page& page) override {
    std::string text = parts_.page(page, link_);
    if (!text.empty() && std::exchange(has_page_, true)) text.insert(0, parts_.between);
    return text;
  }

  std::string end() override { return std::string(parts_.end); }

 private:
  Parts parts_;
  FigureLink link_;
  bool has_page_ = false;
};

JoiningWriter::Parts parts_of(Format format, std::string_view name) {
  switch (format) {
    case Format::md:
      return {"", output::markdown_page, "\n", ""};
    case Format::txt:
      return {"", [](const Page& page, const FigureLink&) { return output::text_page(page); }, "\f\n", ""};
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
