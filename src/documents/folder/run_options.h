#pragma once

#include "documents/folder/model_identity.h"
#include "documents/pipeline.h"
#include "documents/source/document.h"
#include "documents/source/page_ranges.h"

namespace fovea::documents {

struct RunOptions {
  OpenOptions open;
  PageRanges pages = PageRanges();
  PipelineOptions pipeline;
  ModelIdentity model_identity;
  bool reads_again = false;  ///< whatever the journal holds
};

}  // namespace fovea::documents
