#pragma once

#include "models/family.h"

namespace fovea::llama {

extern const Family kTextFamily;

std::vector<gguf::ModelLayout> text_gguf_layouts();

}  // namespace fovea::llama
