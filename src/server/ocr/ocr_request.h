#pragma once

#include <map>
#include <string>
#include <vector>

#include "fovea/documents/document.h"
#include "fovea/documents/reader.h"
#include "fovea/documents/writer.h"
#include "server/common/request/upload.h"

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
};

/// From a JSON body, or else from the query and a body that is the file. Refuses what the model cannot do.
OcrRequest read_ocr_request(Call& call);

bool has_json_body(const Request& request);

}  // namespace fovea::server
