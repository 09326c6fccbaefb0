#pragma once

// SigLIP on the whole picture and any crops, average pooling, one matrix, and a decoder with sliding windows.

#include "models/family.h"

namespace fovea::gemma3 {

extern const Family kFamily;
extern const Family kTextFamily;

constexpr std::string_view kImageToken = "<image_soft_token>";

/// The sizes that the tiler and the network must agree on.
struct Gemma3Geometry {
  int tile;     ///< pixels on a side
  int patches;  ///< on a side of a tile
  int tokens;   ///< of a tile
  int pool;     ///< patches on a side of one token

  explicit Gemma3Geometry(const Config& config);
};

/// `text_config` or else the whole, and `vision_config`, with their defaults.
Config decoder_config(const Config& config);
Config tower_config(const Config& config);

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder);
std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template);
std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template);

std::vector<BuiltinTemplate> builtin_templates();
std::vector<gguf::ModelLayout> gguf_layouts();
std::vector<gguf::ModelLayout> text_gguf_layouts();

}  // namespace fovea::gemma3
