#pragma once

#include "documents/source/document.h"
#include "fovea/types/image.h"

namespace fovea::documents {

std::shared_ptr<const Document> open_picture(Image image);

}  // namespace fovea::documents
