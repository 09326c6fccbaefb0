#pragma once

#include "fovea/model.h"

namespace fovea::documents {

/// The longer side, in pixels, at which a page has all the detail that the model takes from it.
int render_side(const Model& model, const ImageBudget& budget);

}  // namespace fovea::documents
