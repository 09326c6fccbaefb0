#pragma once

// A tower with 2-D RoPE over the whole picture, a 2x2 merge, an MLP, and a decoder with three-axis
// positions. Qwen2.5-VL's tower has windows; Qwen3-VL's has a position table, and feeds the decoder's first
// layers too.

#include "models/common/tower_layout.h"
#include "models/family.h"

namespace fovea::qwen {

extern const Family kFamily;
extern const Family kTextFamily;

/// What the tiler, the format and the network must agree on.
struct QwenConfig {
  explicit QwenConfig(const Config& config);

  bool is_qwen3;
  Config vision;  ///< with its defaults
  int patch;      ///< pixels on a side
  int merge;      ///< patches on a side of one token
};

/// The decoder's settings, with their defaults.
Config decoder_config(const Config& config);

/// `mrope_section`, or its default.
std::vector<int> read_sections(const Config& scaling, bool is_qwen3);

double read_fewest_pixels(const QwenConfig& model, const Config& image_settings);
double read_most_pixels(const QwenConfig& model, const Config& image_settings);

TowerSettings read_tower(const QwenConfig& model, const Config& image_settings);

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder);
std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template);
std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template);

/// Also sets the decoder's deepstack.
std::unique_ptr<TileEncoder> load_encoder(const QwenConfig& model, const Config& image_settings,
                                          const WeightLoader& weights, Decoder& decoder);

std::vector<BuiltinTemplate> builtin_templates();
std::vector<gguf::ModelLayout> gguf_layouts();
std::vector<gguf::ModelLayout> text_gguf_layouts();

}  // namespace fovea::qwen
