#pragma once

#include <optional>

#include "server/common/request/upload.h"

namespace fovea::server {

/// What a request to /v1/ocr holds, in whichever encoding it came.
struct OcrBody {
  Field fields;
  std::optional<SentFile> file;  ///< unset if the fields hold or name it
};

/// From JSON, from a form, or from the query and a body that is the file.
OcrBody take_ocr_body(Exchange& exchange);

}  // namespace fovea::server
