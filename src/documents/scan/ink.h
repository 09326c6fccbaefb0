#pragma once

#include <vector>

#include "documents/scan/scan.h"

namespace fovea::documents {

/// From the components of an upright page without its rules.
Ink gather_ink(std::vector<Rect> parts, Size page);

}  // namespace fovea::documents
