#pragma once

#include <optional>

#include "documents/scan/projection.h"
#include "fovea/types/pixels.h"

namespace fovea::documents {

/// A sheet of paper in a photo.
struct Paper {
  Corners outline;  ///< in fractions of the photo; a corner may lie outside it
  Corners frame;    ///< what is cut out: the outline, or its bounds if the photo shows only part of the sheet
};

/// The largest bright shape, if it has four sides and leaves a good part of the photo to its background.
std::optional<Paper> find_paper(const RgbImage& photo);

/// The paper alone, as if seen from straight above.
RgbImage flattened(const RgbImage& photo, const Paper& paper);

/// The photo with the paper painted over.
RgbImage surroundings(const RgbImage& photo, const Paper& paper);

}  // namespace fovea::documents
