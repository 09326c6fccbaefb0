#include "checkpoint/rewritten_weights.h"
#include "models/common/decoder_layouts.h"
#include "models/common/grid_rope.h"
#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/glm_ocr/glm_ocr.h"

namespace fovea::glm_ocr {
namespace {

constexpr std::string_view kDecoderDefaults = R"({
  "vocab_size": 59392, "hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 16,
  "num_attention_heads": 16, "num_key_value_heads": 8, "max_position_embeddings": 131072, "rms_norm_eps": 1e-5})";

HeadShape read_rotated_heads(const Config& text) {
  const HeadShape heads = read_heads(text, text.size("hidden_size"));
  if (heads.size % 2 != 0) text.reject("head_dim", "must be even");
  return heads;
}

Norm load_norm(const Config& text, const WeightLoader& weights, const char* name) {
  return weights.norm(name, text.size("hidden_size"), Norm::Kind::rms, read_epsilon(text));
}

/// Unlike Gemma's, `post_attention_layernorm` is the norm before the MLP.
DecoderLayer load_layer(const Config& text, const WeightLoader& layer) {
  const int width = text.size("hidden_size");
  const int mlp_width = text.size("intermediate_size");
  const HeadShape heads = read_rotated_heads(text);
  const int queries = heads.query_heads * heads.size;
  const int keys = heads.key_heads * heads.size;
  Attention attention{
      .heads = heads,
      .input_norm = load_norm(text, layer, "input_layernorm"),
      .qkv = layer.under("self_attn")
                 .stacked_linear({{"q_proj", queries}, {"k_proj", keys}, {"v_proj", keys}}, width, Bias::no),
      .output = layer.linear("self_attn.o_proj", width, queries, Bias::no),
      .output_norm = load_norm(text, layer, "post_self_attn_layernorm")};
  const TensorView gate_and_up = layer.view("mlp.gate_up_proj.weight", {2 * std::int64_t{mlp_width}, width});
  return {std::make_shared<PagedAttention>(std::move(attention)),
          {.input_norm = load_norm(text, layer, "post_attention_layernorm"),
           .mlp = {.gate = {layer.pack(gate_and_up.slice_rows(0, mlp_width))},
                   .up = {layer.pack(gate_and_up.slice_rows(mlp_width, mlp_width))},
                   .down = layer.linear("mlp.down_proj", width, mlp_width, Bias::no),
                   .activation = read_activation(text, "hidden_act", "silu")},
           .output_norm = load_norm(text, layer, "post_mlp_layernorm")}};
}

/// transformers drops the layer, so most fine-tunes name one that they do not have. Its embeddings and its LM
/// head are copies of the model's own.
std::optional<MtpLayer> load_mtp(const Config& text, const WeightLoader& layer) {
  if (!layer.has("eh_proj.weight")) return std::nullopt;
  const int width = text.size("hidden_size");
  return MtpLayer{.embedding_norm = load_norm(text, layer, "enorm"),
                  .hidden_norm = load_norm(text, layer, "hnorm"),
                  .projection = layer.linear("eh_proj", width, 2 * width, Bias::no),
                  .layer = load_layer(text, layer),
                  .final_norm = load_norm(text, layer, "shared_head.norm")};
}

Rope read_mrope(const Config& text) {
  const Config scaling = rope_scaling(text);
  const int head_size = read_rotated_heads(text).size;
  Rope rope = read_rope(text, scaling, head_size, read_context(text));
  if (2 * std::ssize(rope.frequencies) != head_size) scaling.reject("partial_rotary_factor", "must be 1");
  assign_mrope_axes(scaling, read_sections(text), false, rope);
  return rope;
}

}  // namespace

Config decoder_config(const Config& config) {
  return config.section("text_config").with_defaults(kDecoderDefaults);
}

std::vector<int> read_sections(const Config& text) {
  return rope_scaling(text).get("mrope_section", std::vector{8, 12, 12});
}

std::vector<TensorRewrite> rope_rewrites(const Config& config) {
  const Config text = decoder_config(config);
  const HeadShape heads = read_rotated_heads(text);
  const auto halves = [size = heads.size](const TensorView& stored) {
    std::vector<int> sources(stored.rows);
    for (int row = 0; row < stored.rows; ++row) {
      const int channel = row % size;
      sources[row] = row - channel + 2 * channel % size + 2 * channel / size;
    }
    return reordered_rows(stored, sources);
  };
  const int width = text.size("hidden_size");
  return {{".self_attn.q_proj.weight", {std::int64_t{heads.query_heads} * heads.size, width}, halves},
          {".self_attn.k_proj.weight", {std::int64_t{heads.key_heads} * heads.size, width}, halves}};
}

Decoder load_glm(const Config& config, const WeightLoader& weights) {
  const Config text = decoder_config(config);
  require_flag(text, "attention_bias", false);
  Rope rope = read_mrope(text);
  const bool tied = config.get("tie_word_embeddings", false) || text.get("tie_word_embeddings", false);
  const DecoderWeights found = DecoderWeights::find(weights);
  Decoder decoder = load_decoder(text, found, {.tied = tied}, [&](const WeightLoader& layer, int /*index*/) {
    return load_layer(text, layer);
  });
  decoder.rope = std::move(rope);
  decoder.mtp = load_mtp(text, found.model.under("layers", static_cast<int>(decoder.layers.size())));
  return decoder;
}

}  // namespace fovea::glm_ocr
