#include <algorithm>

#include "models/common/decoder_layouts.h"
#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/qwen/qwen.h"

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

Decoder load_decoder(const Config& text, const WeightLoader& weights, bool is_qwen3, bool tied) {
  const bool has_windows = text.get("use_sliding_window", false);
  const int first_window = text.get("max_window_layers", 28);
  return load_llama(text, weights,
                    {.tied = tied, .qkv_bias = !is_qwen3, .head_norms = is_qwen3, .slides = [&](int layer) {
                       return has_windows && layer >= first_window;
                     }});
}

/// M-RoPE: each pair keeps its frequency and follows one axis, in three sections or, in Qwen3-VL,
/// interleaved.
void assign_mrope_axes(const Config& scaling, bool is_interleaved, Rope& rope) {
  const auto sections = read_sections(scaling, is_interleaved);
  const auto pairs = std::ssize(rope.frequencies);
  if (sections.size() != 3 || std::ranges::min(sections) < 0 ||
      (!is_interleaved && std::int64_t{sections[0]} + sections[1] + sections[2] != pairs)) {
    scaling.reject("mrope_section", "must be three numbers that add up to half of a head");
  }
  for (int pair = 0; pair < pairs; ++pair) {
    int axis = pair < sections[0] ? 0 : pair - std::int64_t{sections[0]} < sections[1] ? 1 : 2;
    if (is_interleaved) axis = pair / 3 < sections[pair % 3] ? pair % 3 : 0;
    Frequency& frequency = rope.frequencies[pair];
    if (axis > 0) std::swap(frequency.t, axis == 1 ? frequency.y : frequency.x);
  }
  rope.counts_from_t = true;
}

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const QwenConfig model(config);
  const Config text = decoder_config(config);
  // The flag may stand at either level, or at neither.
  constexpr std::string_view kTied = "tie_word_embeddings";
  const bool tied = config.get(kTied, !text.has(kTied)) || text.get(kTied, false);
  Network network{.decoder = load_decoder(text, weights, model.is_qwen3, tied)};
  assign_mrope_axes(rope_scaling(text), model.is_qwen3, network.decoder.rope);
  network.encoder = load_encoder(model, read_image_settings(folder), weights.for_images(), network.decoder);
  return network;
}

Network load_text_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const bool is_qwen3 = config.get<std::string>("model_type") == "qwen3";
  return {.decoder = load_decoder(decoder_config(config), weights, is_qwen3,
                                  config.get("tie_word_embeddings", false))};
}

constexpr std::string_view kModelTypes[] = {"qwen2_5_vl", "qwen3_vl"};
constexpr std::string_view kTextModelTypes[] = {"qwen2", "qwen3"};

}  // namespace

Config decoder_config(const Config& config) {
  const auto type = config.get<std::string>("model_type");
  if (type == "qwen2") return config.with_defaults(kQwen2Defaults);
  if (type == "qwen3") return config.with_defaults(kQwen3Defaults);
  return (config.has("text_config") ? config.section("text_config") : config)
      .with_defaults(type == "qwen3_vl" ? kQwen3VlDefaults : kQwen25VlDefaults);
}

std::vector<int> read_sections(const Config& scaling, bool is_qwen3) {
  return scaling.get("mrope_section", is_qwen3 ? std::vector{24, 20, 20} : std::vector{16, 24, 24});
}

const Family kFamily{.name = "Qwen2.5-VL, Qwen3-VL",
                     .model_types = kModelTypes,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .builtin_templates = builtin_templates};

const Family kTextFamily{.name = "Qwen2, Qwen2.5, Qwen3",
                         .model_types = kTextModelTypes,
                         .load_format = load_text_format,
                         .load_network = load_text_network,
                         .gguf_layouts = text_gguf_layouts};

}  // namespace fovea::qwen
