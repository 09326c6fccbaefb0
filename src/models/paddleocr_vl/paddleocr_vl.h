#pragma once

// SigLIP over the whole picture, with a stretched position table and 2-D RoPE as well, a 2x2 merge, an MLP,
// and ERNIE 4.5's decoder, which is a Llama, with three-axis positions.

#include "models/common/area_tiler.h"
#include "models/common/tower_layout.h"
#include "models/family.h"

namespace fovea::paddleocr_vl {

extern const Family kFamily;
/// Runs a GGUF text file without its projector.
extern const Family kDecoderFamily;

// Parts of config.json, with their defaults. The decoder's keys are published at the top level.
Config decoder_config(const Config& config);
Config tower_config(const Config& config);

/// `mrope_section`, or its default.
std::vector<int> read_sections(const Config& text);

AreaLimits read_pixel_limits(const Config& image_settings);

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder);
std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template);
std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template);
std::vector<BuiltinTemplate> builtin_templates();
std::vector<KnownConvention> ocr_conventions();
std::vector<gguf::ModelLayout> gguf_layouts();

}  // namespace fovea::paddleocr_vl
