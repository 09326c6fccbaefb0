#pragma once

#include <string>
#include <string_view>

#include "documents/output/writer.h"

namespace fovea::documents {

/// One line of JSON: a page as Format::json has it. `link` may be empty.
std::string page_to_json(const Page& page, const FigureLink& link);

/// The way back, exact but for the figures' bytes. Fails on anything else.
Page page_from_json(std::string_view json);

}  // namespace fovea::documents
