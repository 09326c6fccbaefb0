#pragma once

#include <stop_token>

#include "documents/model_reader.h"
#include "fovea/documents/reader.h"

namespace fovea::documents {

/// Reads a page from its pixels, with the model and with Tesseract.
Page read_scan(RenderedPage page, ModelReader& model, const ReadOptions& options, const PageEvents& events,
               const std::stop_token& stop);

}  // namespace fovea::documents
