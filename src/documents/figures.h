#pragma once

#include <stop_token>

#include "fovea/documents/page.h"

namespace fovea::documents {

/// Gives each picture block its part of the upright page, up to twice the page's area in all, which only a
/// misreading exceeds.
void cut_out_figures(const RgbImage& pixels, Page& page, const std::stop_token& stop);

}  // namespace fovea::documents
