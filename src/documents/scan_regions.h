#pragma once

#include <vector>

#include "documents/reconcile/reconcile.h"
#include "documents/scan/scan.h"

namespace fovea::documents {

/// The parts of an upright page for a model that reads regions, in reading order, as blocks without text.
/// Tesseract's words and the page's rules are laid out as a text layer's are, and ink that this leaves out
/// gets regions of its own. Empty if Tesseract read too little to show the layout.
std::vector<Block> regions_of_scan(const reconcile::Evidence& evidence, const std::vector<Box>& rules);

}  // namespace fovea::documents
