#include "models/common/decoder_layouts.h"

#include <fmt/core.h>

#include "models/common/rope_settings.h"
#include "models/common/settings.h"

namespace fovea {
namespace {

struct Sizes {
  int width;
  int mlp_width;
  HeadShape heads;

  explicit Sizes(const Config& config)
      : width(config.size("hidden_size", 4096)),
        mlp_width(config.size("intermediate_size", 11008)),
        heads(read_heads(config, width)) {}

  int queries() const { return heads.query_heads * heads.size; }
  int keys() const { return heads.key_heads * heads.size; }
};

/// Layers with attention and one head shape, whose matrices `load_matrices` fills in.
Decoder load_uniform(const Config& config, const DecoderWeights& weights, const LlamaSettings& settings,
                     const std::function<void(const WeightLoader&, int, TransformerLayer&)>& load_matrices) {
  const Sizes sizes(config);
  const float epsilon = read_epsilon(config);
  const Activation activation = read_activation(config, settings.activation_key, "silu");
  const std::vector<int> windows = read_windows(config, settings);
  Rope rope =
      read_rope(config, rope_scaling(config, settings.rope_section), sizes.heads.size, read_context(config));
  Decoder decoder = load_decoder(config, weights, settings, [&](const WeightLoader& stored, int index) {
    TransformerLayer layer{.attention = {.heads = sizes.heads, .window = windows[index]}};
    load_norms(stored, sizes.width, settings, epsilon, layer);
    layer.feed_forward.mlp.activation = activation;
    load_matrices(stored, index, layer);
    layer.feed_forward.mlp.exceeds_f16 = settings.mlp_exceeds_f16;
    return DecoderLayer{std::make_shared<PagedAttention>(layer.attention), layer.feed_forward};
  });
  decoder.rope = std::move(rope);
  return decoder;
}

/// One stored matrix, with its adapter, as `parts` layers of `outputs` each.
std::vector<Linear> load_fused(const WeightLoader& weights, int parts, int outputs, int inputs,
                               const AdapterSettings& adapter) {
  const bool adapted = adapter.rank > 0;
  const std::int64_t rows = std::int64_t{parts} * outputs;
  TensorView base = weights.view(adapted ? "base_layer.weight" : "weight", {rows, inputs});
  if (adapted) {
    base.deltas.push_back(
        {.up = weights.view("lora_B." + adapter.name + ".weight", {rows, adapter.rank}),
         .down = weights.view("lora_A." + adapter.name + ".weight", {adapter.rank, inputs})});
  }
  std::vector<Linear> layers(parts);
  for (int i = 0; i < parts; ++i) layers[i].weight = weights.pack(base.slice_rows(i * outputs, outputs));
  return layers;
}

}  // namespace

std::vector<int> read_windows(const Config& config, const LlamaSettings& settings) {
  const int layers = config.size("num_hidden_layers", 32);
  const auto types = config.get<std::vector<std::string>>("layer_types", {});
  if (config.has("layer_types") && std::ssize(types) != layers)
    config.reject("layer_types", "must name every layer");
  std::vector<int> windows(layers);
  for (int i = 0; i < layers; ++i) {
    if (!types.empty() && types[i] != "full_attention" && types[i] != "sliding_attention") {
      config.reject("layer_types", fmt::format("holds '{}', which is not supported", types[i]));
    }
    const bool slides = types.empty() ? settings.slides(i) : types[i] == "sliding_attention";
    if (slides && config.has("sliding_window")) windows[i] = config.size("sliding_window");
  }
  return windows;
}

void load_norms(const WeightLoader& weights, int width, const LlamaSettings& settings, float epsilon,
                TransformerLayer& layer) {
  const auto norm = [&](const char* name) {
    return weights.rms_norm(name, width, epsilon, settings.norm_offset);
  };
  layer.attention.input_norm = norm("input_layernorm");
  layer.feed_forward.input_norm =
      norm(settings.output_norms ? "pre_feedforward_layernorm" : "post_attention_layernorm");
  if (settings.output_norms) {
    layer.attention.output_norm = norm("post_attention_layernorm");
    layer.feed_forward.output_norm = norm("post_feedforward_layernorm");
  }
  if (!settings.head_norms) return;
  const auto head_norm = [&](const char* name, float scale) {
    Norm result = weights.rms_norm(name, layer.attention.heads.size, epsilon, settings.norm_offset, scale);
    result.group = layer.attention.heads.size;
    return result;
  };
  layer.attention.query_norm = head_norm("self_attn.q_norm", settings.query_scale);
  if (settings.key_norm) layer.attention.key_norm = head_norm("self_attn.k_norm", 1);
}

DecoderWeights DecoderWeights::find(const WeightLoader& weights) {
  // Some versions of transformers saved Qwen3.5's fine-tunes with the last of these.
  return {weights.has("language_model.lm_head.weight") ? weights.under("language_model") : weights,
          weights.under_any({"model", "language_model.model", "model.language_model",
                             "model.language_model.language_model.language_model"},
                            "embed_tokens.weight")};
}

Decoder load_decoder(const Config& config, const DecoderWeights& weights, const LlamaSettings& settings,
                     const LayerLoader& load_layer) {
  const auto& [root, model, embeddings] = weights;
  const int width = config.size("hidden_size", 4096);
  const int vocabulary = config.size("vocab_size", 32000);
  const int layers = config.size("num_hidden_layers", 32);
  const float epsilon = read_epsilon(config);
  // Running part of a deeper model would give fluent nonsense. An MTP layer may be numbered after the others.
  const WeightLoader beyond = model.under("layers", layers);
  if (beyond.has("input_layernorm.weight") && !beyond.has("eh_proj.weight")) {
    config.reject("num_hidden_layers", "is less than the layers in the checkpoint");
  }

  Decoder decoder{.trained_context = read_scaled_context(config, rope_scaling(config, settings.rope_section)),
                  .embeddings = model.view(embeddings, {vocabulary, width})};
  for (int i = 0; i < layers; ++i)
    decoder.layers.push_back(load_layer(model.under("layers", i).for_layer(i), i));
  decoder.final_norm = model.rms_norm("norm", width, epsilon, settings.norm_offset);
  decoder.lm_head = settings.tied && !root.has("lm_head.weight")
                        ? Linear{root.pack_tied(decoder.embeddings)}
                        : root.linear("lm_head", vocabulary, width, Bias::no);
  return decoder;
}

Decoder load_llama(const Config& config, const WeightLoader& root, const WeightLoader& model,
                   const LlamaSettings& settings) {
  const Sizes sizes(config);
  const auto attention_bias = static_cast<Bias>(config.get("attention_bias", false));
  const auto mlp_bias = static_cast<Bias>(config.get("mlp_bias", false));
  return load_uniform(
      config, {root, model}, settings, [&](const WeightLoader& weights, int index, TransformerLayer& layer) {
        const WeightLoader attention = weights.under("self_attn");
        layer.attention.qkv = attention.stacked_linear(
            {{"q_proj", sizes.queries()}, {"k_proj", sizes.keys()}, {"v_proj", sizes.keys()}}, sizes.width,
            settings.qkv_bias ? Bias::yes : attention_bias);
        layer.attention.output = attention.linear("o_proj", sizes.width, sizes.queries(), attention_bias);
        if (settings.load_experts) layer.feed_forward.moe = settings.load_experts(weights, index);
        if (layer.feed_forward.moe) return;
        Mlp& mlp = layer.feed_forward.mlp;
        mlp = weights.under("mlp").gated_mlp(sizes.width, sizes.mlp_width, mlp.activation, mlp_bias);
      });
}

Decoder load_llama(const Config& config, const WeightLoader& weights, const LlamaSettings& settings) {
  const DecoderWeights found = DecoderWeights::find(weights);
  return load_llama(config, found.root, found.model, settings);
}

Decoder load_phi3(const Config& stored, const WeightLoader& root, const WeightLoader& model,
                  const Phi3Settings& settings) {
  const Config config = stored.with_defaults(R"({"rms_norm_eps": 1e-5, "max_position_embeddings": 4096})");
  for (const char* key : {"attention_bias", "mlp_bias", "lm_head_bias"}) require_flag(config, key, false);
  const Sizes sizes(config);
  const LlamaSettings llama{.tied = config.get("tie_word_embeddings", false),
                            .slides = [](int) { return true; }};
  Decoder decoder = load_uniform(
      config, {root, model, settings.embeddings}, llama,
      [&](const WeightLoader& weights, int /*index*/, TransformerLayer& layer) {
        const auto load = [&](const char* name, int parts, int outputs, int inputs) {
          return load_fused(weights.under(name), parts, outputs, inputs, settings.adapter);
        };
        layer.attention.qkv =
            load("self_attn.qkv_proj", 1, sizes.queries() + 2 * sizes.keys(), sizes.width)[0];
        layer.attention.output = load("self_attn.o_proj", 1, sizes.width, sizes.queries())[0];
        const std::vector<Linear> gate_and_up = load("mlp.gate_up_proj", 2, sizes.mlp_width, sizes.width);
        layer.feed_forward.mlp.gate = gate_and_up[0];
        layer.feed_forward.mlp.up = gate_and_up[1];
        layer.feed_forward.mlp.down = load("mlp.down_proj", 1, sizes.width, sizes.mlp_width)[0];
      });
  decoder.lora_scale = settings.adapter.scale;
  return decoder;
}

}  // namespace fovea
