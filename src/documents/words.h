#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fovea::documents {

/// The runs of letters and digits, in lower case and without ligatures. It accepts invalid UTF-8.
std::vector<std::string> words_of(std::string_view text);

}  // namespace fovea::documents
