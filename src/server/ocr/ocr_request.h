#pragma once

#include <map>
#include <string>
#include <vector>

#include "fovea/documents/document.h"
#include "fovea/documents/reader.h"
#include "fovea/documents/writer.h"
#include "server/ocr/mistral.h"
#include "server/ocr/ocr_body.h"

namespace fovea::server {

/// What a request to /v1/ocr asks for.
struct OcrRequest {
  std::string filename;  ///< may be empty
  std::string password;
  documents::PageRanges pages;
  documents::ReadOptions reading;
  std::vector<documents::Format> formats;      ///< each once
  std::map<int, documents::Page> known_pages;  ///< by number; they are not read again
  bool stream = false;
  bool previews = false;
  SentFile file;
  std::size_t file_bytes = 0;
  std::optional<MistralOptions> mistral;  ///< if the request has Mistral's form, and so the reply
};

/// Refuses what the model cannot do.
OcrRequest read_ocr_request(Call& call, OcrBody sent);

}  // namespace fovea::server
