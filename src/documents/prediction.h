#pragma once

#include <string>
#include <string_view>

namespace fovea::documents {

/// A PDF's text layer as a model would write it, for speculative decoding: with lines and hyphenated words
/// joined, plain quotes and no ligatures. It accepts invalid UTF-8.
std::string prediction_from(std::string_view text_layer);

}  // namespace fovea::documents
