#pragma once

// CLIP on a grid of crops and a global view, a 2x2 merge, learned separators, an MLP and a Phi-3 decoder.

#include "models/family.h"

namespace fovea::phi3_v {

extern const Family kFamily;
extern const Family kTextFamily;

constexpr int kTile = 336;
constexpr int kPatch = 14;
constexpr int kPatchesPerSide = kTile / kPatch;
constexpr int kMerge = 2;

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder);

std::vector<BuiltinTemplate> builtin_templates();
std::vector<gguf::ModelLayout> gguf_layouts();
std::vector<gguf::ModelLayout> text_gguf_layouts();

}  // namespace fovea::phi3_v
