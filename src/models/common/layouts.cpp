#include "models/common/layouts.h"

#include <fmt/core.h>

#include "base/error.h"
#include "models/common/settings.h"

namespace fovea {
namespace {

/// `count` blocks and no more: running part of a deeper model would give fluent nonsense.
void reject_extra_blocks(const WeightLoader& model, const std::string& first_tensor, int count) {
  if (model.under("layers", count).has(first_tensor)) {
    fail("the checkpoint has more layers than the {} that num_hidden_layers in config.json gives", count);
  }
}

}  // namespace

Decoder load_llama(const Config& config, const WeightLoader& root, const WeightLoader& model, bool tied) {
  if (const auto type = config.get<std::string>("model_type", "llama"); type != "llama") {
    config.reject("model_type", fmt::format("'{}' is not supported here; it must be llama", type));
  }
  if (const std::string type = rope_type(config); type != "default") {
    config.reject("rope_scaling", fmt::format("of type '{}' is not supported", type));
  }
  const int width = config.size("hidden_size", 4096);
  const int mlp_width = config.size("intermediate_size", 11008);
  const int vocabulary = config.size("vocab_size", 32000);
  const int blocks = config.size("num_hidden_layers", 32);
  const float epsilon = read_positive(config, "rms_norm_eps", 1e-6);
  const Activation activation = read_activation(config, "hidden_act", "silu");
  const auto attention_bias = static_cast<Bias>(config.get("attention_bias", false));
  const auto mlp_bias = static_cast<Bias>(config.get("mlp_bias", false));
  const HeadShape heads = read_heads(config, width, 32);
  const int queries = heads.query_heads * heads.size;
  const int keys = heads.key_heads * heads.size;
  reject_extra_blocks(model, "input_layernorm.weight", blocks);

  Decoder decoder{.heads = heads,
                  .trained_context = config.size("max_position_embeddings", 2048),
                  .rotary = {Rotary::geometric_frequencies(read_rope_theta(config), heads.size / 2)},
                  .embeddings = model.view("embed_tokens.weight", {vocabulary, width})};
  for (int i = 0; i < blocks; ++i) {
    const WeightLoader block = model.under("layers", i);
    const WeightLoader attention = block.under("self_attn");
    decoder.blocks.push_back(
        {.attention_norm = block.norm("input_layernorm", width, Norm::Kind::rms, epsilon),
         .qkv = attention.stacked_linear({{"q_proj", queries}, {"k_proj", keys}, {"v_proj", keys}}, width,
                                         attention_bias),
         .attention_output = attention.linear("o_proj", width, queries, attention_bias),
         .mlp_norm = block.norm("post_attention_layernorm", width, Norm::Kind::rms, epsilon),
         .mlp = {.gate = block.linear("mlp.gate_proj", mlp_width, width, mlp_bias),
                 .up = block.linear("mlp.up_proj", mlp_width, width, mlp_bias),
                 .down = block.linear("mlp.down_proj", width, mlp_width, mlp_bias),
                 .activation = activation}});
  }
  decoder.final_norm = model.norm("norm", width, Norm::Kind::rms, epsilon);
  decoder.output = tied && !root.has("lm_head.weight") ? Linear{root.pack(decoder.embeddings)}
                                                       : root.linear("lm_head", vocabulary, width, Bias::no);
  return decoder;
}

Tower load_tower(const TowerSettings& settings, const WeightLoader& weights) {
  const int width = settings.width;
  const int side = settings.patching.side;
  const WeightLoader embeddings = weights.under("embeddings");
  reject_extra_blocks(weights.under("encoder"), "layer_norm1.weight", settings.blocks);

  Tower tower{
      .heads = settings.heads,
      .patching = settings.patching,
      .patch_embedding = {embeddings.pack(embeddings.view("patch_embedding.weight", {width, 3, side, side})),
                          embeddings.tensor("patch_embedding.bias", {width})},
      .positions = embeddings.tensor("position_embedding.weight", {settings.positions, width})};
  for (int i = 0; i < settings.blocks; ++i) {
    const WeightLoader block = weights.under("encoder.layers", i);
    const WeightLoader attention = block.under("self_attn");
    tower.blocks.push_back(
        {.attention_norm = block.norm("layer_norm1", width, Norm::Kind::layer, settings.epsilon),
         .qkv = attention.stacked_linear({{"q_proj", width}, {"k_proj", width}, {"v_proj", width}}, width,
                                         Bias::yes),
         .attention_output = attention.linear("out_proj", width, width, Bias::yes),
         .mlp_norm = block.norm("layer_norm2", width, Norm::Kind::layer, settings.epsilon),
         .mlp = {.up = block.linear("mlp.fc1", settings.mlp_width, width, Bias::yes),
                 .down = block.linear("mlp.fc2", width, settings.mlp_width, Bias::yes),
                 .activation = settings.activation}});
  }
  tower.final_norm = weights.norm("post_layernorm", width, Norm::Kind::layer, settings.epsilon);
  return tower;
}

}  // namespace fovea
