#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "documents/scan/scan.h"
#include "documents/tesseract/tesseract.h"

namespace fovea::documents {

struct UprightPage {
  Scan scan;
  std::optional<Corners> paper;  ///< as in Page
  std::string foreign_script;    ///< if Tesseract cannot read the page in its languages, and knows why
};

/// Cuts the paper out of a photo, straightens the page and sets it upright, by `turn` if that is given.
UprightPage set_upright(RgbImage page, std::optional<int> turn, Tesseract& tesseract,
                        const std::stop_token& stop);

}  // namespace fovea::documents
