#pragma once

// One decoder that reads raw patches and text alike. There is no tower, and a picture is a single tile.

#include "models/family.h"

namespace fovea::falcon_ocr {

extern const Family kFamily;

int read_patch_side(const Config& config);

/// ImagePlan::grid counts patches.
std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder);
std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template);

}  // namespace fovea::falcon_ocr
