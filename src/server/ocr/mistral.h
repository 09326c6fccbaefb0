#pragma once

// Mistral's form of /v1/ocr. Its request has a `document`, and it counts pages from 0.

#include <map>
#include <string>
#include <vector>

#include "fovea/documents/document.h"
#include "server/common/request/upload.h"

namespace fovea::server {

/// What the pages of Mistral's reply hold.
struct MistralOptions {
  bool includes_image_bytes = false;
  bool includes_blocks = false;
  int most_images = INT_MAX;
  int least_image_side = 0;
};

MistralOptions read_mistral_options(const Field& body, Call& call);
documents::PageRanges read_mistral_pages(const Field& pages);
SentFile read_mistral_document(Call& call, const Field& document);

/// A deferred array of the pages that were read and of those that failed, in order.
Json mistral_pages_json(const std::vector<documents::Page>& pages, const std::map<int, std::string>& failures,
                        const MistralOptions& options);

}  // namespace fovea::server
