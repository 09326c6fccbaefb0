#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fovea::documents {

/// The runs of letters and digits, in lower case and without ligatures. Any bytes will do.
std::vector<std::string> words_of(std::string_view text);

}  // namespace fovea::documents
