#pragma once

// One decoder that reads raw patches and text alike. There is no tower, and a picture is a single tile.

#include "models/family.h"

namespace fovea::falcon_ocr {

extern const Family kFamily;
extern const Family kDecoderFamily;  ///< for a GGUF text file alone; no folder holds that

struct SizeLimits {
  int shortest;
  int longest;
  int pixels;
};

/// The two releases have the same name and tensors, and differ in `max_seq_len`. No published file holds
/// their limits, so a preprocessor_config.json is optional and overrides them.
SizeLimits read_limits(const Config& config, const Config& preprocessor);

int read_patch_side(const Config& config);

/// ImagePlan::grid counts patches.
std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder);
std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template);

std::vector<gguf::ModelLayout> gguf_layouts();

}  // namespace fovea::falcon_ocr
