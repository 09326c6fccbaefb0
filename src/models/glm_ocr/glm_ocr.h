#pragma once

// A tower with 2-D RoPE and QK norm over the whole picture, a 2x2 convolution, a gated MLP, and a GLM-4
// decoder with three-axis positions and an MTP layer.

#include "models/common/area_tiler.h"
#include "models/common/tower_layout.h"
#include "models/family.h"

namespace fovea::glm_ocr {

extern const Family kFamily;
/// Runs a GGUF text file without its projector.
extern const Family kDecoderFamily;

/// The patch embedding takes a picture as this many equal frames.
inline constexpr int kFrames = 2;

// Sections of config.json, with their defaults.
Config decoder_config(const Config& config);
Config tower_config(const Config& config);

/// `mrope_section`, or its default.
std::vector<int> read_sections(const Config& text);

AreaLimits read_pixel_limits(const Config& image_settings);
TowerSettings read_tower(const Config& vision, const Config& image_settings);

/// The checkpoint rotates adjacent channels together. These put the first of each pair in one half of a head.
std::vector<TensorRewrite> rope_rewrites(const Config& config);

/// With its MTP layer, if the checkpoint has one.
Decoder load_glm(const Config& config, const WeightLoader& weights);

std::unique_ptr<TileEncoder> load_encoder(const ModelFolder& folder, const WeightLoader& weights,
                                          int decoder_width);

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder);
std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template);
std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template);
std::vector<BuiltinTemplate> builtin_templates();
std::vector<KnownConvention> ocr_conventions();
std::vector<gguf::ModelLayout> gguf_layouts();

}  // namespace fovea::glm_ocr
