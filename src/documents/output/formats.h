#pragma once

#include <string>
#include <string_view>

#include "documents/output/writer.h"

// Each format's own part of Writer. A page with nothing to show gives an empty string.

namespace fovea::documents::output {

std::string markdown_page(const Page& page, const FigureLink& link);

std::string text_page(const Page& page);

std::string html_head(std::string_view name);
std::string html_page(const Page& page, const FigureLink& link);
inline constexpr std::string_view kHtmlEnd = "</main>\n</body>\n</html>\n";

std::string json_head(std::string_view name);
inline constexpr std::string_view kJsonEnd = "\n]}\n";

}  // namespace fovea::documents::output
