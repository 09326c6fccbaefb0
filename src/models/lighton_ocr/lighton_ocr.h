#pragma once

// LightOnOCR's 1B models: Mistral Small's tower, patch merger and MLP, and a Qwen3 decoder.

#include "models/common/pixtral_tower.h"
#include "models/family.h"

namespace fovea::lighton_ocr {

extern const Family kFamily;

/// The decoder's settings, with their defaults.
Config decoder_config(const Config& config);

/// Refuses other towers and decoders under this wrapper.
PixtralTower read_model(const Config& config);

std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template);
std::vector<BuiltinTemplate> builtin_templates();
std::vector<KnownConvention> ocr_conventions();
std::vector<gguf::ModelLayout> gguf_layouts();

}  // namespace fovea::lighton_ocr
