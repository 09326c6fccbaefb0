#pragma once

// A tower with 2-D RoPE over the whole picture, a 2x2 merge in Mistral Small, an MLP and a Mistral decoder.

#include "models/common/pixtral_tower.h"
#include "models/family.h"

namespace fovea::pixtral {

extern const Family kFamily;
extern const Family kTextFamily;

/// What the tiler, the format and the network must agree on.
struct PixtralConfig : PixtralTower {
  /// Refuses the other models that share these wrappers.
  explicit PixtralConfig(const Config& config);

  bool is_mistral_small;  ///< as opposed to Pixtral-12B
};

/// The `model_type` of Ministral 3's decoder, alone or inside Mistral Small's wrapper.
inline constexpr char kMinistralType[] = "ministral3";

/// The decoder's settings with their defaults, from the config.json of a vision or a text model.
Config decoder_config(const Config& config);
bool is_ministral(const Config& text);
Decoder load_mistral(const Config& config, const WeightLoader& weights, bool tied);

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder);
std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template);
std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template);

std::vector<BuiltinTemplate> builtin_templates();
std::vector<gguf::ModelLayout> gguf_layouts();
std::vector<gguf::ModelLayout> text_gguf_layouts();

}  // namespace fovea::pixtral
