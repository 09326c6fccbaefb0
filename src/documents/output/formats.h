#pragma once

#include <string>
#include <string_view>

#include "fovea/documents/writer.h"

// The format-specific functions behind Writer. A page with nothing to show gives an empty string.

namespace fovea::documents::output {

/// A page begins at a line that starts with `before`, its number and `after`.
struct PageMarks {
  std::string_view before;
  std::string_view after;
  std::string_view between;
  std::string_view end;  ///< of the last page
};

inline PageMarks marks_of(Format format) {
  switch (format) {
    case Format::md:
      return {"<!-- page ", " -->", "\n", ""};
    case Format::txt:
      return {"", "", "\f\n", ""};
    case Format::html:
      return {R"(<section id="page-)", "\"", "", "</main>"};
    case Format::json:
    case Format::pdf:
      break;
  }
  return {R"({"number":)", ",", ",\n", "\n]}"};
}

std::string markdown_page(const Page& page, const FigureLink& link);

std::string text_page(const Page& page);

std::string html_head(std::string_view name);
std::string html_page(const Page& page, const FigureLink& link);

std::string json_head(std::string_view name);

}  // namespace fovea::documents::output
