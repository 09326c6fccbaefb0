#pragma once

// A tower with 2-D RoPE over the whole picture, a 2x2 merge, an MLP, and a decoder with three-axis
// positions. Qwen2.5-VL's tower has windows; Qwen3-VL's has a position table, and feeds the decoder's first
// layers too. Qwen3.5 and its successors have that tower without DeepStack, and a hybrid decoder, in which
// most layers are gated delta-nets. Both Qwen3-VL and Qwen3.5 also come with experts.

#include "models/common/area_tiler.h"
#include "models/common/template_format.h"
#include "models/common/tower_layout.h"
#include "models/family.h"

namespace fovea::qwen {

extern const Family kFamily;
extern const Family kHybridFamily;
extern const Family kTextFamily;
// These run a GGUF text file without its projector.
extern const Family kDecoderFamily;
extern const Family kHybridDecoderFamily;

std::vector<KnownConvention> ocr_conventions();

/// What the tiler, the format and the network must agree on.
struct QwenConfig {
  explicit QwenConfig(const Config& config);

  bool is_qwen3;   ///< or later
  bool is_hybrid;  ///< Qwen3.5 or later
  bool has_experts;
  Config vision;          ///< with its defaults
  int patch;              ///< pixels on a side
  int merge;              ///< patches on a side of one token
  std::vector<int> taps;  ///< the layers of the tower whose output the decoder's first layers get
};

/// The decoder's settings, with their defaults.
Config decoder_config(const Config& config);

/// `mrope_section`, or its default.
std::vector<int> read_sections(const Config& scaling, const QwenConfig& model);

/// `num_experts`, in either spelling.
int read_expert_count(const Config& text);

/// The router and the experts under a layer's `mlp`.
MixtureOfExperts load_experts(const Config& text, const WeightLoader& mlp);

/// For each layer of a hybrid, whether it is a delta-net.
std::vector<bool> read_recurrent_layers(const Config& text);

/// The heads of a hybrid's delta-nets, without weights.
GatedDelta read_delta_heads(const Config& text);

std::vector<TensorRewrite> hybrid_rewrites(const Config& config);

/// With its MTP layer, if the checkpoint has one.
Decoder load_hybrid(const Config& text, const WeightLoader& weights, bool has_experts, bool tied);

AreaLimits read_pixel_limits(const QwenConfig& model, const Config& image_settings);

TowerSettings read_tower(const QwenConfig& model, const Config& image_settings);

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder);
std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template);
std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template);

/// For each frame in Qwen2.5-VL, and from Qwen3-VL on for all together.
AreaLimits read_video_pixels(const QwenConfig& model, const Config& video_settings);
std::unique_ptr<VideoTiler> load_video_tiler(const ModelFolder& folder);
/// `settings` are complete for images.
void add_video_format(const QwenConfig& model, FormatSettings& settings);

/// Also sets the decoder's deepstack.
std::unique_ptr<TileEncoder> load_encoder(const QwenConfig& model, const Config& image_settings,
                                          const WeightLoader& weights, Decoder& decoder);

std::vector<BuiltinTemplate> builtin_templates();
std::vector<gguf::ModelLayout> gguf_layouts();
std::vector<gguf::ModelLayout> hybrid_gguf_layouts();
std::vector<gguf::ModelLayout> text_gguf_layouts();

}  // namespace fovea::qwen
