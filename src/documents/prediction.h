#pragma once

#include <string>
#include <string_view>

namespace fovea::documents {

/// A PDF's own text as a model would write it: running on, with whole words, plain quotes and no ligatures.
/// Any bytes will do.
std::string prediction_from(std::string_view text_layer);

}  // namespace fovea::documents
