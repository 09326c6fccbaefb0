#pragma once

#include <string>
#include <string_view>

#include "models/tiler.h"

namespace fovea {

/// For FormatSettings::expansion: `token` for each of an image's embeddings, between two markers. All three
/// must outlive the result.
inline auto image_run(std::string_view token, std::string_view opening = {}, std::string_view closing = {}) {
  return [=](const ImagePlan& plan) {
    std::string text(opening);
    for (int row = 0; row < plan.tokens(); ++row) text += token;
    return text += closing;
  };
}

}  // namespace fovea
