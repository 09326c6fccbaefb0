#pragma once

#include "documents/source/document.h"
#include "documents/source/open_file.h"

namespace fovea::documents {

std::shared_ptr<const Document> open_pdf(OpenFile file, std::string name, const OpenOptions& options,
                                         const std::stop_token& stop);

}  // namespace fovea::documents
