#include "models/gemma4/gemma4.h"

namespace fovea::gemma4 {
namespace {

constexpr std::string_view kDecoderDefaults = R"({
  "vocab_size": 262144, "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 30,
  "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256, "global_head_dim": 512,
  "hidden_activation": "gelu_pytorch_tanh", "max_position_embeddings": 131072, "sliding_window": 512,
  "vocab_size_per_layer_input": 262144, "hidden_size_per_layer_input": 256,
  "rope_parameters": {
    "sliding_attention": {"rope_type": "default", "rope_theta": 10000},
    "full_attention": {"rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 1000000}}})";

constexpr std::string_view kTowerDefaults = R"({
  "hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 16, "num_attention_heads": 12,
  "patch_size": 16, "pooling_kernel_size": 3, "position_embedding_size": 10240, "rope_theta": 100})";

Network load_decoder_alone(const ModelFolder& folder, const WeightLoader& weights) {
  return {.decoder = load_gemma_decoder(decoder_config(folder.config("config.json")), weights)};
}

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  Network network = load_decoder_alone(folder, weights);
  network.encoder = load_encoder(folder.config("config.json"), weights.for_images(), network.decoder.width());
  return network;
}

constexpr std::string_view kModelTypes[] = {"gemma4"};
constexpr std::string_view kUnusedTensors[] = {"audio_tower.", "embed_audio."};

}  // namespace

Config decoder_config(const Config& config) {
  return config.section("text_config").with_defaults(kDecoderDefaults);
}

Config tower_config(const Config& config) {
  return config.section("vision_config").with_defaults(kTowerDefaults);
}

const Family kFamily{.name = "Gemma 4",
                     .model_types = kModelTypes,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .builtin_templates = builtin_templates,
                     .unused_tensors = kUnusedTensors,
                     .has_fixed_rope = true,
                     .tensor_rewrites = tensor_rewrites,
                     .load_video_tiler = load_video_tiler};

const Family kDecoderFamily{.name = "Gemma 4 without its projector",
                            .load_format = load_text_format,
                            .load_network = load_decoder_alone,
                            .gguf_layouts = gguf_layouts,
                            .has_fixed_rope = true};

}  // namespace fovea::gemma4
