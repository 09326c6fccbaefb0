#pragma once

#include <string>
#include <vector>

namespace fovea::documents {

/// The arguments that keep pdftotext to what a viewer shows, from what `pdfinfo -box` says of one page. Its
/// own -cropbox does nothing for plain text. None if the whole page is shown.
std::vector<std::string> crop_arguments(const std::string& page_info);

}  // namespace fovea::documents
