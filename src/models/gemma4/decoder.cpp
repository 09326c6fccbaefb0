#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "models/common/decoder_layouts.h"
#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/gemma4/gemma4.h"

namespace fovea::gemma4 {
namespace {

/// The published files have keys for the global layers. transformers saves each layer's exceptions in their
/// place.
void read_head_exceptions(const Config& text, std::vector<LayerShape>& layers) {
  const auto set = [](LayerShape& layer, const Config& home, std::string_view size_key,
                      std::string_view count_key) {
    layer.heads.size = home.size(size_key, layer.heads.size);
    layer.heads.key_heads = layer.heads.value_heads = home.size(count_key, layer.heads.key_heads);
  };
  if (!text.has("per_layer_config")) {
    for (LayerShape& layer : layers) {
      if (layer.window == 0)
        set(layer, text, "global_head_dim",
            layer.values_are_keys ? "num_global_key_value_heads" : "num_key_value_heads");
    }
  }
  const Config exceptions = text.section("per_layer_config");
  for (const std::string& key : exceptions.keys()) {
    const bool is_number = !key.empty() && key.size() < 9 && key.find_first_not_of("0123456789") == key.npos;
    if (!is_number || leading_number<std::size_t>(key) >= layers.size())
      exceptions.reject(key, "must be the number of a layer");
    const Config own = exceptions.section(key);
    for (const std::string& setting : own.keys()) {
      if (setting != "head_dim" && setting != "num_key_value_heads")
        own.reject(setting, "cannot differ between layers");
    }
    set(layers[leading_number<std::size_t>(key)], own, "head_dim", "num_key_value_heads");
  }
}

/// Each of the last layers reads the KV cache of the last one of its kind before them.
void share_kv_caches(const Config& text, std::vector<LayerShape>& layers) {
  constexpr std::string_view kKey = "num_kv_shared_layers";
  const int shared = text.get(kKey, 0);
  if (shared < 0 || shared > std::ssize(layers)) text.reject(kKey, "must be from 0 to num_hidden_layers");
  const int first = static_cast<int>(layers.size()) - shared;
  for (LayerShape& layer : std::span(layers).subspan(first)) {
    int source = first - 1;
    while (source >= 0 && layers[source].window != layer.window) --source;
    if (source < 0) text.reject(kKey, "must leave a layer of each type with its own keys and values");
    layer.kv_source = source;
    if (text.get("use_double_wide_mlp", false)) layer.mlp_width *= 2;
  }
}

/// For the layers with a window, or for the others. Proportional RoPE has the pairs and frequencies of a
/// whole head, and leaves the slower pairs unrotated.
Rope read_layer_rope(const Config& text, std::span<const LayerShape> layers, bool has_window) {
  int size = 0;
  for (const LayerShape& layer : layers) {
    if ((layer.window > 0) != has_window) continue;
    if (size != 0 && size != layer.heads.size)
      text.reject("per_layer_config", "must give all layers of a type one head_dim");
    size = layer.heads.size;
  }
  const Config settings =
      text.section("rope_parameters").section(has_window ? "sliding_attention" : "full_attention");
  Rope rope{geometric_frequencies(read_rope_theta(text, settings), size / 2)};
  if (read_rope_type(settings) == "default") return rope;
  require_setting(settings, "rope_type", has_window ? "default" : "proportional");
  if (settings.get("factor", 1.0) != 1) settings.reject("factor", "must be 1");
  const double share = settings.get("partial_rotary_factor", 1.0);
  if (share < 0 || share > 1) settings.reject("partial_rotary_factor", "must be from 0 to 1");
  std::ranges::fill(std::span(rope.frequencies).subspan(static_cast<int>(share * size) / 2), Frequency{});
  return rope;
}

class DecoderLoader {
 public:
  explicit DecoderLoader(const Config& text)
      : text_(text),
        width_(text.size("hidden_size")),
        epsilon_(read_epsilon(text)),
        activation_(read_activation(text, "hidden_activation", "gelu_pytorch_tanh")),
        per_layer_width_(
            text.get("hidden_size_per_layer_input", 0) == 0 ? 0 : text.size("hidden_size_per_layer_input")) {
    require_flag(text, "attention_bias", false);
    // An image's tokens take the per-layer embedding of this token.
    if (text.get("pad_token_id", 0) != 0) text.reject("pad_token_id", "must be 0");
  }

  DecoderLayer load_layer(const WeightLoader& weights, const LayerShape& shape) const {
    TransformerLayer layer{.attention = {.heads = shape.heads,
                                         .values_are_keys = shape.values_are_keys,
                                         .window = shape.window}};
    // Attention scores are not divided by the root of the head size.
    load_norms(weights, width_,
               {.head_norms = true,
                .key_norm = !shape.kv_source,
                .query_scale = std::sqrt(static_cast<float>(shape.heads.size)),
                .output_norms = true},
               epsilon_, layer);
    load_attention(weights.under("self_attn"), shape, layer.attention);
    layer.feed_forward.mlp = weights.under("mlp").gated_mlp(width_, shape.mlp_width, activation_);
    layer.feed_forward.mlp.exceeds_f16 = true;
    if (text_.get("enable_moe_block", false)) layer.feed_forward.moe = load_experts(weights);
    DecoderLayer result{.mixer = std::make_shared<PagedAttention>(layer.attention, shape.kv_source),
                        .feed_forward = layer.feed_forward,
                        .output_scale = weights.view("layer_scalar", {1}).to_floats().front()};
    if (per_layer_width_ == 0) return result;
    result.per_layer_input = {
        .gate = weights.linear("per_layer_input_gate", per_layer_width_, width_, Bias::no),
        .activation = activation_,
        .projection = weights.linear("per_layer_projection", width_, per_layer_width_, Bias::no),
        .norm = norm(weights, "post_per_layer_input_norm")};
    return result;
  }

  std::optional<PerLayerEmbeddings> load_per_layer_embeddings(const WeightLoader& model,
                                                              const Decoder& decoder) const {
    if (per_layer_width_ == 0) return std::nullopt;
    const int tokens = text_.size("vocab_size_per_layer_input");
    if (tokens < decoder.vocabulary_size())
      text_.reject("vocab_size_per_layer_input", "must be at least vocab_size");
    const TensorView table =
        model.view("embed_tokens_per_layer.weight", {tokens, per_layer_width_ * std::ssize(decoder.layers)});
    // The reference divides the projection by the root of the width, which matters only beside the norm's
    // epsilon.
    Norm each_share = model.rms_norm("per_layer_projection_norm", per_layer_width_,
                                     epsilon_ * static_cast<float>(width_), 0);
    each_share.group = per_layer_width_;
    return PerLayerEmbeddings{
        .table = table,
        .table_scale = std::sqrt(static_cast<float>(per_layer_width_)),
        .projection = model.linear("per_layer_model_projection", table.columns, width_, Bias::no),
        .norm = each_share};
  }

 private:
  Norm norm(const WeightLoader& weights, const char* name) const {
    return weights.rms_norm(name, width_, epsilon_, 0);
  }

  void load_attention(const WeightLoader& weights, const LayerShape& shape, Attention& attention) const {
    const int queries = shape.heads.query_heads * shape.heads.size;
    const int keys = shape.heads.key_heads * shape.heads.size;
    std::vector parts{weights.view("q_proj.weight", {queries, width_})};
    if (!shape.kv_source) parts.push_back(weights.view("k_proj.weight", {keys, width_}));
    if (!shape.kv_source && !shape.values_are_keys)
      parts.push_back(weights.view("v_proj.weight", {keys, width_}));
    attention.qkv = {weights.pack(parts)};
    attention.value_norm = Norm{.epsilon = epsilon_, .group = shape.heads.size};
    attention.output = weights.linear("o_proj", width_, queries, Bias::no);
  }

  MixtureOfExperts load_experts(const WeightLoader& weights) const {
    const int count = text_.size("num_experts");
    Rows router_scale{width_, weights.view("router.scale", {width_}).to_floats()};
    for (float& value : router_scale.values) value /= std::sqrt(static_cast<float>(width_));
    // A small error in a score can swap an expert.
    MixtureOfExperts moe{
        .router = weights.with(Tolerance::none).linear("router.proj", count, width_, Bias::no),
        .experts = weights.under("experts").experts(count, text_.size("top_k_experts"), width_,
                                                    text_.size("moe_intermediate_size"), activation_),
        .norms = MixtureOfExperts::BranchNorms{
            .router_input = {.epsilon = epsilon_, .weight = weights.upload(view_of(router_scale))},
            .input = norm(weights, "pre_feedforward_layernorm_2"),
            .output = norm(weights, "post_feedforward_layernorm_2"),
            .dense_output = norm(weights, "post_feedforward_layernorm_1")}};
    moe.experts.scales = weights.for_experts().tensor("router.per_expert_scale", {count});
    return moe;
  }

  const Config& text_;
  int width_;
  float epsilon_;
  Activation activation_;
  int per_layer_width_;  ///< 0 without per-layer embeddings
};

}  // namespace

std::vector<LayerShape> read_layer_shapes(const Config& text) {
  std::vector<int> windows = read_windows(text, {.slides = [](int layer) { return (layer + 1) % 6 != 0; }});
  windows.back() = 0;  // as in the reference, whatever the list says
  const LayerShape usual{.heads = read_heads(text, text.size("hidden_size")),
                         .mlp_width = text.size("intermediate_size")};
  const bool has_no_global_values = text.get("attention_k_eq_v", false);
  std::vector layers(windows.size(), usual);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    layers[i].window = windows[i];
    layers[i].values_are_keys = windows[i] == 0 && has_no_global_values;
  }
  read_head_exceptions(text, layers);
  share_kv_caches(text, layers);
  for (const LayerShape& layer : layers) check_heads(layer.heads);
  if (usual.heads.query_heads > 4096) text.reject("num_attention_heads", "must be at most 4096");
  return layers;
}

bool has_bidirectional_images(const Config& text) {
  require_setting(text, "use_bidirectional_attention", "vision");
  return text.has("use_bidirectional_attention");
}

Decoder load_gemma_decoder(const Config& text, const WeightLoader& weights) {
  require_setting(text, "model_type", "gemma4_text");
  const DecoderLoader loader(text);
  const std::vector<LayerShape> shapes = read_layer_shapes(text);
  Rope rope = read_layer_rope(text, shapes, false);
  Rope window_rope = read_layer_rope(text, shapes, true);
  const DecoderWeights found = DecoderWeights::find(weights);
  Decoder decoder = load_decoder(
      text, found, {.tied = text.get("tie_word_embeddings", true)},
      [&](const WeightLoader& layer, int index) { return loader.load_layer(layer, shapes[index]); });
  decoder.rope = std::move(rope);
  decoder.window_rope = std::move(window_rope);
  decoder.is_full_attention_causal = has_bidirectional_images(text);
  decoder.embedding_scale = static_cast<float>(std::sqrt(decoder.width()));
  decoder.per_layer_embeddings = loader.load_per_layer_embeddings(found.model.for_layer(0), decoder);
  if (text.has("final_logit_softcapping"))
    decoder.logit_cap = read_positive(text, "final_logit_softcapping", 1);
  return decoder;
}

}  // namespace fovea::gemma4
