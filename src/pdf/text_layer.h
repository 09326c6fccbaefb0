#pragma once

#include <Page.h>

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace fovea::pdf {

/// The text within the page's crop box, in the file's order.
std::string page_text(Page& page);

/// The page's words and shapes, as protocol.h lists them.
nlohmann::json page_layer(Page& page);

}  // namespace fovea::pdf
