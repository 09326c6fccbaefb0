// The decoders of Mistral and of Ministral 3, which adds YaRN and a query scale.

#include "models/common/decoder_layouts.h"
#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/pixtral/pixtral.h"

namespace fovea::pixtral {
namespace {

// The window applies unless the file says null.
constexpr std::string_view kMistralDefaults = R"({
  "intermediate_size": 14336, "num_key_value_heads": 8, "max_position_embeddings": 131072,
  "sliding_window": 4096})";

constexpr std::string_view kMinistralDefaults = R"({
  "vocab_size": 131072, "intermediate_size": 14336, "num_hidden_layers": 34, "num_key_value_heads": 8,
  "head_dim": 128, "max_position_embeddings": 262144, "rms_norm_eps": 1e-5,
  "rope_parameters": {
    "rope_type": "yarn", "rope_theta": 1000000, "factor": 16, "original_max_position_embeddings": 16384,
    "beta_fast": 32, "beta_slow": 1, "mscale": 1, "mscale_all_dim": 1, "llama_4_scaling_beta": 0.1}})";

void add_query_scale(const Config& text, Rope& rope) {
  constexpr std::string_view kBeta = "llama_4_scaling_beta";
  const Config scaling = rope_scaling(text);
  if (scaling.get(kBeta, 0.0) != 0) rope.query_scale_beta = read_positive(scaling, kBeta, 1);
  rope.query_scale_period = read_original_context(text, scaling, read_context(text));
}

}  // namespace

bool is_ministral(const Config& text) {
  return text.get<std::string>("model_type", "") == kMinistralType;
}

Config decoder_config(const Config& config) {
  const auto type = config.get<std::string>("model_type");
  const Config text = type == "mistral" || type == kMinistralType ? config : config.section("text_config");
  return text.with_defaults(is_ministral(text) ? kMinistralDefaults : kMistralDefaults);
}

Decoder load_mistral(const Config& config, const WeightLoader& weights, bool tied) {
  const Config text = decoder_config(config);
  require_flag(text, "is_causal", true);  // embedding models share the type
  Decoder decoder = load_llama(text, weights, {.tied = tied, .slides = [](int) { return true; }});
  if (is_ministral(text)) add_query_scale(text, decoder.rope);
  return decoder;
}

}  // namespace fovea::pixtral
