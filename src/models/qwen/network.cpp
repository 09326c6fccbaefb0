#include <algorithm>

#include "models/common/decoder_layouts.h"
#include "models/common/grid_rope.h"
#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/qwen/qwen.h"
#include "tokenizer/qwen_vocabulary.h"

namespace fovea::qwen {
namespace {

constexpr std::string_view kQwen2Defaults = R"({
  "vocab_size": 151936, "intermediate_size": 22016, "max_position_embeddings": 32768, "sliding_window": 4096})";
constexpr std::string_view kQwen3Defaults = R"({
  "vocab_size": 151936, "intermediate_size": 22016, "max_position_embeddings": 32768, "sliding_window": 4096,
  "head_dim": 128})";
constexpr std::string_view kQwen25VlDefaults = R"({
  "vocab_size": 152064, "hidden_size": 8192, "intermediate_size": 29568, "num_hidden_layers": 80,
  "num_attention_heads": 64, "num_key_value_heads": 8, "max_position_embeddings": 32768, "rms_norm_eps": 1e-5,
  "rope_theta": 1000000, "sliding_window": 4096, "max_window_layers": 80})";
constexpr std::string_view kQwen3VlDefaults = R"({
  "vocab_size": 151936, "intermediate_size": 22016, "max_position_embeddings": 128000, "head_dim": 128,
  "rope_theta": 500000})";
constexpr std::string_view kQwen3VlMoeDefaults = R"({
  "vocab_size": 151936, "hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 24,
  "num_attention_heads": 16, "num_key_value_heads": 16, "max_position_embeddings": 128000, "rope_theta": 500000,
  "moe_intermediate_size": 1408, "num_experts_per_tok": 4, "num_experts": 60})";
constexpr std::string_view kQwen35Defaults = R"({
  "vocab_size": 248320, "hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 32,
  "num_attention_heads": 16, "num_key_value_heads": 4, "head_dim": 256, "max_position_embeddings": 32768,
  "partial_rotary_factor": 0.25})";
constexpr std::string_view kQwen35MoeDefaults = R"({
  "vocab_size": 248320, "hidden_size": 2048, "num_hidden_layers": 40, "num_attention_heads": 16,
  "num_key_value_heads": 2, "head_dim": 256, "max_position_embeddings": 32768, "partial_rotary_factor": 0.25,
  "moe_intermediate_size": 512, "shared_expert_intermediate_size": 512, "num_experts_per_tok": 8,
  "num_experts": 256})";

LlamaSettings llama_settings(const Config& text, bool is_qwen3, bool tied) {
  const bool has_windows = text.get("use_sliding_window", false);
  const int first_window = text.get("max_window_layers", 28);
  return {.tied = tied, .qkv_bias = !is_qwen3, .head_norms = is_qwen3, .slides = [=](int layer) {
            return has_windows && layer >= first_window;
          }};
}

Decoder load_attention_decoder(const Config& text, const QwenConfig& model, const WeightLoader& weights,
                               bool tied) {
  LlamaSettings settings = llama_settings(text, model.is_qwen3, tied);
  if (!model.has_experts) return load_llama(text, weights, settings);
  const auto dense_layers = text.get<std::vector<int>>("mlp_only_layers", {});
  const int period = text.size("decoder_sparse_step", 1);
  settings.load_experts = [&](const WeightLoader& layer, int index) {
    const bool is_dense = std::ranges::count(dense_layers, index) > 0 || (index + 1) % period != 0;
    return is_dense ? std::nullopt : std::optional(load_experts(text, layer.under("mlp")));
  };
  return load_llama(text, weights, settings);
}

Network load_decoder_alone(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const QwenConfig model(config);
  const Config text = decoder_config(config);
  // The flag may stand at either level, or at neither.
  constexpr std::string_view kTied = "tie_word_embeddings";
  const bool tied = config.get(kTied, !text.has(kTied)) || text.get(kTied, false);
  Network network{.decoder = model.is_hybrid ? load_hybrid(text, weights, model.has_experts, tied)
                                             : load_attention_decoder(text, model, weights, tied)};
  const Config scaling = rope_scaling(text);
  assign_mrope_axes(scaling, read_sections(scaling, model), model.is_qwen3, network.decoder.rope);
  return network;
}

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  Network network = load_decoder_alone(folder, weights);
  network.encoder = load_encoder(QwenConfig(folder.config("config.json")), read_image_settings(folder),
                                 weights.for_images(), network.decoder);
  return network;
}

Network load_text_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const bool is_qwen3 = config.get<std::string>("model_type") == "qwen3";
  const Config text = decoder_config(config);
  return {.decoder = load_llama(text, weights,
                                llama_settings(text, is_qwen3, config.get("tie_word_embeddings", false)))};
}

constexpr std::string_view kModelTypes[] = {"qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe"};
constexpr std::string_view kHybridModelTypes[] = {"qwen3_5", "qwen3_5_moe"};
constexpr std::string_view kTextModelTypes[] = {"qwen2", "qwen3"};

}  // namespace

Config decoder_config(const Config& config) {
  const auto type = config.get<std::string>("model_type");
  if (type == "qwen2") return config.with_defaults(kQwen2Defaults);
  if (type == "qwen3") return config.with_defaults(kQwen3Defaults);
  const Config text = config.has("text_config") ? config.section("text_config") : config;
  if (type == "qwen3_5") return text.with_defaults(kQwen35Defaults);
  if (type == "qwen3_5_moe") return text.with_defaults(kQwen35MoeDefaults);
  if (type == "qwen3_vl_moe") return text.with_defaults(kQwen3VlMoeDefaults);
  return text.with_defaults(type == "qwen3_vl" ? kQwen3VlDefaults : kQwen25VlDefaults);
}

std::vector<int> read_sections(const Config& scaling, const QwenConfig& model) {
  const std::vector usual = model.is_hybrid  ? std::vector{11, 11, 10}
                            : model.is_qwen3 ? std::vector{24, 20, 20}
                                             : std::vector{16, 24, 24};
  return scaling.get("mrope_section", usual);
}

int read_expert_count(const Config& text) {
  return text.size(text.has("num_local_experts") ? "num_local_experts" : "num_experts");
}

MixtureOfExperts load_experts(const Config& text, const WeightLoader& mlp) {
  require_flag(text, "norm_topk_prob", true);
  const int width = text.size("hidden_size");
  const int count = read_expert_count(text);
  // A small error in a score can swap an expert.
  return {.router = mlp.with(Tolerance::none).linear("gate", count, width, Bias::no),
          .experts = mlp.under("experts").experts(count, text.size("num_experts_per_tok"), width,
                                                  text.size("moe_intermediate_size"),
                                                  read_activation(text, "hidden_act", "silu"))};
}

const Family kFamily{.name = "Qwen2.5-VL, Qwen3-VL",
                     .model_types = kModelTypes,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .builtin_templates = builtin_templates,
                     .load_video_tiler = load_video_tiler};

const Family kHybridFamily{.name = "Qwen3.5, Qwen3.6, Qwen3.8",
                           .model_types = kHybridModelTypes,
                           .load_tiler = load_tiler,
                           .load_format = load_format,
                           .load_network = load_network,
                           .gguf_layouts = hybrid_gguf_layouts,
                           .split_pattern = kQwen35Pattern,
                           .ocr_conventions = ocr_conventions,
                           .tensor_rewrites = hybrid_rewrites,
                           .load_video_tiler = load_video_tiler};

const Family kDecoderFamily{.name = "Qwen3-VL without its projector",
                            .load_format = load_text_format,
                            .load_network = load_decoder_alone,
                            .gguf_layouts = gguf_layouts};

const Family kHybridDecoderFamily{.name = "Qwen3.5 without its projector",
                                  .load_format = load_text_format,
                                  .load_network = load_decoder_alone,
                                  .gguf_layouts = hybrid_gguf_layouts,
                                  .split_pattern = kQwen35Pattern};

const Family kTextFamily{.name = "Qwen2, Qwen2.5, Qwen3",
                         .model_types = kTextModelTypes,
                         .load_format = load_text_format,
                         .load_network = load_text_network,
                         .gguf_layouts = text_gguf_layouts};

}  // namespace fovea::qwen
