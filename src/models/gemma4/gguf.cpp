#include <algorithm>

#include "models/common/rope_settings.h"
#include "models/gemma4/gemma4.h"
#include "models/gguf/shared_layouts.h"
#include "models/gguf/stacked_matrices.h"

namespace fovea::gemma4 {
namespace {

using namespace gguf;
using enum KeyType;
using enum KeyUse;

constexpr ConfigPart kText = ConfigPart::text;
constexpr ConfigPart kVision = ConfigPart::vision;
constexpr char kPatternKey[] = "@.attention.sliding_window_pattern";
constexpr char kKvHeadsKey[] = "@.attention.head_count_kv";
constexpr char kMlpWidthKey[] = "@.feed_forward_length";
constexpr char kPerLayerWidthKey[] = "@.embedding_length_per_layer_input";
constexpr char kBidirectionalKey[] = "fovea.attention.bidirectional_images";
constexpr char kFrameBudgetKey[] = "fovea.video.max_frame_tokens";
constexpr char kRopeFactors[] = "rope_freqs.weight";
constexpr float kUnrotated = 1e30F;  // the factor that slows a pair to a standstill

/// The key has one number for all layers, or one for each.
std::vector<int> read_each_layer(const GgufReader& reader, std::string_view key, std::size_t layers) {
  auto values = reader.get<std::vector<int>>(key);
  if (values.size() == 1) values.assign(layers, int{values.front()});
  if (values.size() != layers) reader.reject(key, "must have one number, or one for every layer");
  return values;
}

void write_each_layer(const GgufWriter& writer, std::string_view key, const std::vector<int>& values) {
  if (std::ranges::count(values, values.front()) == std::ssize(values))
    return writer.set_count(key, values.front());
  writer.set(key, values);
}

void read_layers(GgufReader& reader) {
  const auto slides = reader.get<std::vector<bool>>(kPatternKey);
  if (std::ssize(slides) != reader.size("@.block_count"))
    reader.reject(kPatternKey, "must have a flag for every layer");
  const std::vector<int> kv_heads = read_each_layer(reader, kKvHeadsKey, slides.size());
  reader.set(kText, "num_key_value_heads", kv_heads.front());
  for (std::size_t i = 0; i < slides.size(); ++i) {
    const std::string layer = fmt::format("per_layer_config.{}.", i);
    reader.set(kText, layer + "head_dim",
               reader.size(slides[i] ? "@.attention.key_length_swa" : "@.attention.key_length"));
    reader.set(kText, layer + "num_key_value_heads", kv_heads[i]);
  }
  const std::vector<int> mlp_widths = read_each_layer(reader, kMlpWidthKey, slides.size());
  reader.set(kText, "intermediate_size", mlp_widths.front());
  reader.set(kText, "use_double_wide_mlp", mlp_widths.back() != mlp_widths.front());

  const auto first_global = std::find(slides.begin(), slides.end(), false) - slides.begin();
  const auto has = [&](const char* name) {
    return reader.file.tensors->has(fmt::format("blk.{}.{}.weight", first_global, name));
  };
  reader.set(kText, "attention_k_eq_v", !has("attn_v") && !has("attn_qkv"));
  reader.set(kText, "enable_moe_block", reader.get<int>("@.expert_count", 0) > 0);
  if (reader.get<double>("@.final_logit_softcapping", 0) == 0)
    reader.set(kText, "final_logit_softcapping", nullptr);

  const bool has_per_layer_embeddings = reader.get<int>(kPerLayerWidthKey) > 0;
  if (has_per_layer_embeddings)
    reader.set(kText, "vocab_size_per_layer_input", reader.dimension("per_layer_token_embd.weight", 0));
  // llama.cpp has no key for the mask. Of the published models, those with per-layer embeddings are causal.
  if (reader.get<bool>(kBidirectionalKey, !has_per_layer_embeddings))
    reader.set(kText, "use_bidirectional_attention", "vision");
}

void write_layers(GgufWriter& writer) {
  const Config text = writer.settings(kText);
  const std::vector<LayerShape> layers = read_layer_shapes(text);
  std::vector<bool> slides;
  std::vector<int> kv_heads;
  std::vector<int> mlp_widths;
  for (const LayerShape& layer : layers) {
    slides.push_back(layer.window > 0);
    kv_heads.push_back(layer.heads.key_heads);
    mlp_widths.push_back(layer.mlp_width);
    for (const char* key : {"@.attention.key_length", "@.attention.value_length", "@.rope.dimension_count"})
      writer.set_count(fmt::format("{}{}", key, slides.back() ? "_swa" : ""), layer.heads.size);
  }
  writer.set(kPatternKey, slides);
  write_each_layer(writer, kKvHeadsKey, kv_heads);
  write_each_layer(writer, kMlpWidthKey, mlp_widths);
  writer.set_count("@.attention.shared_kv_layers", text.get("num_kv_shared_layers", 0));
  writer.set_count(kPerLayerWidthKey, text.get("hidden_size_per_layer_input", 0));
  writer.set(kBidirectionalKey, has_bidirectional_images(text));
  if (text.get("enable_moe_block", false)) writer.set_count("@.expert_count", text.size("num_experts"));
}

void read_rope_factors(GgufReader& reader) {
  const int pairs = reader.dimension(kRopeFactors, 0);
  const std::vector<float> factors = reader.file.tensors->get(kRopeFactors, {pairs}).to_floats();
  if (2 * pairs != reader.size("@.attention.key_length"))
    reader.reject("@.attention.key_length", "must be twice the length of rope_freqs");
  const auto rotated = std::ranges::count_if(factors, [](float factor) { return factor < kUnrotated / 2; });
  // The quarter keeps the product from rounding down.
  reader.set(kText, "rope_parameters.full_attention.partial_rotary_factor",
             std::min(1.0, (static_cast<double>(rotated) + 0.25) / pairs));
}

void write_rope(GgufWriter& writer) {
  const Config text = writer.settings(kText);
  for (const auto& [key, section] :
       {std::pair("@.rope.freq_base", "full_attention"), {"@.rope.freq_base_swa", "sliding_attention"}})
    writer.set(key,
               static_cast<float>(read_rope_theta(text, text.section("rope_parameters").section(section))));
  std::vector<float> factors;
  for (const Frequency& frequency : writer.decoder.rope.frequencies)
    factors.push_back(frequency.t > 0 ? 1 : kUnrotated);
  writer.add_tensor(kRopeFactors, std::move(factors));
}

std::vector<StackedMatrix> stacked_matrices(const Config& config, int layer, std::string_view name) {
  if (name != "attn_qkv") return {};
  const std::vector<LayerShape> layers = read_layer_shapes(decoder_config(config));
  return layer < std::ssize(layers) ? qkv_matrices(layers[layer].heads) : std::vector<StackedMatrix>();
}

FileLayout text_layout() {
  FileLayout layout = decoder_layout(
      {.own = {{"per_layer_token_embd.weight", "embed_tokens_per_layer.weight"},
               {"per_layer_model_proj.weight", "per_layer_model_projection.weight", Change::none,
                Storage::sixteen_bits},
               {"per_layer_proj_norm.weight", "per_layer_projection_norm.weight"},
               {"blk.#.post_attention_norm.weight", "layers.#.post_attention_layernorm.weight"},
               {"blk.#.ffn_norm.weight", "layers.#.pre_feedforward_layernorm.weight"},
               {"blk.#.post_ffw_norm.weight", "layers.#.post_feedforward_layernorm.weight"},
               {"blk.#.layer_output_scale.weight", "layers.#.layer_scalar"},
               {"blk.#.inp_gate.weight", "layers.#.per_layer_input_gate.weight"},
               {"blk.#.proj.weight", "layers.#.per_layer_projection.weight"},
               {"blk.#.post_norm.weight", "layers.#.post_per_layer_input_norm.weight"},
               {"blk.#.pre_ffw_norm_2.weight", "layers.#.pre_feedforward_layernorm_2.weight"},
               {"blk.#.post_ffw_norm_1.weight", "layers.#.post_feedforward_layernorm_1.weight"},
               {"blk.#.post_ffw_norm_2.weight", "layers.#.post_feedforward_layernorm_2.weight"},
               {"blk.#.ffn_gate_inp.weight", "layers.#.router.proj.weight", Change::none, Storage::f32},
               {"blk.#.ffn_gate_inp.scale", "layers.#.router.scale"},
               {"blk.#.ffn_down_exps.scale", "layers.#.router.per_expert_scale"},
               {"blk.#.ffn_gate_exps.weight", "layers.#.experts.gate_proj"},
               {"blk.#.ffn_up_exps.weight", "layers.#.experts.up_proj"},
               {"blk.#.ffn_gate_up_exps.weight", "layers.#.experts.gate_up_proj"},
               {"blk.#.ffn_down_exps.weight", "layers.#.experts.down_proj"}},
       .takes_experts = true,
       .has_uniform_layers = false});
  append(layout.keys,
         {{"@.attention.key_length_swa", count, kText, "head_dim", only_read},
          {"@.attention.shared_kv_layers", count, kText, "num_kv_shared_layers"},
          {kPerLayerWidthKey, count, kText, "hidden_size_per_layer_input", required},
          {"@.final_logit_softcapping", real, kText, "final_logit_softcapping"},
          {"@.rope.freq_base", real, kText, "rope_parameters.full_attention.rope_theta", required},
          {"@.rope.freq_base_swa", real, kText, "rope_parameters.sliding_attention.rope_theta"},
          {"@.expert_count", count, kText, "num_experts", only_read},
          {"@.expert_used_count", count, kText, "top_k_experts"},
          {"@.expert_feed_forward_length", count, kText, "moe_intermediate_size"}});
  std::ranges::find(layout.keys, "hidden_act", &KeyName::setting)->setting = "hidden_activation";
  append(layout.readers, {read_layers, read_rope_factors});
  append(layout.writers, {write_layers, write_rope});
  return layout;
}

void read_projector(GgufReader& reader) {
  reader.set(kVision, "position_embedding_size", reader.dimension("v.position_embd.weight", 1));
  reader.set(kVision, "use_clipped_linears", reader.file.tensors->has("v.blk.0.attn_q.input_min"));
  reader.set(kVision, "standardize", reader.file.tensors->has("v.std_bias"));
  if (!reader.has(kFrameBudgetKey)) reader.set(ConfigPart::video, "max_soft_tokens", kBudgets[0]);
}

void write_projector(GgufWriter& writer) {
  TowerSettings tower = read_tower(writer.settings(ConfigPart::model));
  tower.patching = {.deviation = {1, 1, 1}};  // llama.cpp centres the pixels in its graph
  write_tower(writer, tower);
  const Config vision = writer.settings(kVision);
  writer.set("fovea.vision.rope.freq_base",
             static_cast<float>(read_rope_theta(vision, rope_scaling(vision))));
  writer.set("clip.vision.projector_type", std::string(writer.layout.projector_type));
  writer.set_count("clip.vision.image_size", 224);  // llama.cpp wants one, and does not use it
}

FileLayout tower_layout() {
  FileLayout layout = projector_layout();
  append(layout.keys, {{"clip.vision.attention.layer_norm_epsilon", real, kVision, "rms_norm_eps"},
                       {"clip.vision.projector.scale_factor", count, kVision, "pooling_kernel_size"},
                       {"fovea.vision.max_tokens", count, ConfigPart::image, "max_soft_tokens"},
                       {kFrameBudgetKey, count, ConfigPart::video, "max_soft_tokens"},
                       {kVideoFramesKey, count, ConfigPart::video, "num_frames"},
                       {kVideoFpsKey, exact_real, ConfigPart::video, "fps"},
                       {kVideoFilterKey, count, ConfigPart::video, "resample"}});
  layout.tensors = {
      {{"model.vision_tower."},
       {{"v.patch_embd.weight", "patch_embedder.input_proj.weight"},
        {"v.position_embd.weight", "patch_embedder.position_embedding_table"},
        {"v.std_bias", "std_bias"},
        {"v.std_scale", "std_scale"}}},
      {{"model.vision_tower.encoder."},
       {{"v.blk.#.ln1.weight", "layers.#.input_layernorm.weight"},
        {"v.blk.#.attn_q_norm.weight", "layers.#.self_attn.q_norm.weight"},
        {"v.blk.#.attn_k_norm.weight", "layers.#.self_attn.k_norm.weight"},
        {"v.blk.#.attn_post_norm.weight", "layers.#.post_attention_layernorm.weight"},
        {"v.blk.#.ln2.weight", "layers.#.pre_feedforward_layernorm.weight"},
        {"v.blk.#.ffn_post_norm.weight", "layers.#.post_feedforward_layernorm.weight"},
        {"v.blk.#.attn_q.weight", "layers.#.self_attn.q_proj.linear.weight"},
        {"v.blk.#.attn_q.$", "layers.#.self_attn.q_proj.$"},
        {"v.blk.#.attn_k.weight", "layers.#.self_attn.k_proj.linear.weight"},
        {"v.blk.#.attn_k.$", "layers.#.self_attn.k_proj.$"},
        {"v.blk.#.attn_v.weight", "layers.#.self_attn.v_proj.linear.weight"},
        {"v.blk.#.attn_v.$", "layers.#.self_attn.v_proj.$"},
        {"v.blk.#.attn_out.weight", "layers.#.self_attn.o_proj.linear.weight"},
        {"v.blk.#.attn_out.$", "layers.#.self_attn.o_proj.$"},
        {"v.blk.#.ffn_gate.weight", "layers.#.mlp.gate_proj.linear.weight"},
        {"v.blk.#.ffn_gate.$", "layers.#.mlp.gate_proj.$"},
        {"v.blk.#.ffn_up.weight", "layers.#.mlp.up_proj.linear.weight"},
        {"v.blk.#.ffn_up.$", "layers.#.mlp.up_proj.$"},
        {"v.blk.#.ffn_down.weight", "layers.#.mlp.down_proj.linear.weight"},
        {"v.blk.#.ffn_down.$", "layers.#.mlp.down_proj.$"}}},
      {{"model.embed_vision."}, {{"mm.input_projection.weight", "embedding_projection.weight"}}}};
  layout.readers.push_back(read_projector);
  layout.writers.push_back(write_projector);
  return layout;
}

}  // namespace

std::vector<ModelLayout> gguf_layouts() {
  return {{.model_type = "gemma4",
           .architectures = {"gemma4"},
           .projector_type = "gemma4v",
           .without_projector = &kDecoderFamily,
           .implied_config =
               R"({"text_config": {"rope_parameters": {"full_attention": {"rope_type": "proportional"}}}})",
           .text_config = decoder_config,
           .vision_config = tower_config,
           .nests_text_config = true,
           .stacked_matrices = stacked_matrices,
           .text = text_layout(),
           .projector = tower_layout(),
           .output_tensor = "mm.input_projection.weight"}};
}

}  // namespace fovea::gemma4
