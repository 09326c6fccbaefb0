#pragma once

// A tower with 2-D RoPE over a picture that fills a budget of tokens, average pooling, one matrix, and a
// decoder whose global layers have wider heads than those with a window. E2B and E4B add per-layer embeddings
// and share KV caches between layers; 26B-A4B has experts beside each MLP.

#include "models/common/tower_layout.h"
#include "models/family.h"

namespace fovea::gemma4 {

extern const Family kFamily;
extern const Family kDecoderFamily;  ///< runs a GGUF text file without its projector

/// The numbers of tokens for an image that the models were trained with.
inline constexpr int kBudgets[] = {70, 140, 280, 560, 1120};

/// `text_config` and `vision_config`, with their defaults.
Config decoder_config(const Config& config);
Config tower_config(const Config& config);

/// What differs from one decoder layer to the next.
struct LayerShape {
  HeadShape heads;
  int window = 0;
  int mlp_width = 0;
  bool values_are_keys = false;
  std::optional<int> kv_source;  ///< the layer whose KV cache it reads, if it has none
};

std::vector<LayerShape> read_layer_shapes(const Config& text);

/// Whether an image's tokens see each other in the layers with a window.
bool has_bidirectional_images(const Config& text);

Decoder load_gemma_decoder(const Config& text, const WeightLoader& weights);

/// The sizes that the tiler and the tower must agree on.
struct Gemma4Geometry {
  int patch;  ///< pixels on a side
  int pool;   ///< patches on a side of one token

  explicit Gemma4Geometry(const Config& config);
};

/// Checks the geometry that an image or video processor states, and gives the index of its budget.
int read_budget_index(const Gemma4Geometry& geometry, const Config& settings, int usual_tokens);

/// A picture that is scaled to fill a budget of tokens.
ImagePlan plan_for_budget(const Gemma4Geometry& geometry, Size image, int budget);

std::unique_ptr<VideoTiler> load_video_tiler(const ModelFolder& folder);
VideoMarkup video_markup();

TowerSettings read_tower(const Config& config);
std::vector<TensorRewrite> tensor_rewrites(const Config& config);
std::unique_ptr<TileEncoder> load_encoder(const Config& config, const WeightLoader& weights,
                                          int decoder_width);

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder);
std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template);
std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template);

std::vector<BuiltinTemplate> builtin_templates();
std::vector<gguf::ModelLayout> gguf_layouts();

}  // namespace fovea::gemma4
