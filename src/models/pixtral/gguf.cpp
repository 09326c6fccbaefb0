#include <algorithm>

#include "models/common/chat_renderer.h"
#include "models/common/rope_settings.h"
#include "models/gguf/pixtral_layout.h"
#include "models/gguf/shared_layouts.h"
#include "models/gguf/yarn_keys.h"
#include "models/pixtral/pixtral.h"

namespace fovea::pixtral {
namespace {

using namespace gguf;

constexpr char kQueryScaleKey[] = "@.attention.temperature_scale";

void read_decoder(GgufReader& reader) {
  if (reader.has(kQueryScaleKey)) reader.set(ConfigPart::text, "model_type", kMinistralType);
  // It names the pattern of the published tokenizer.json, not the one that the model was trained with.
  if (reader.vocabulary.pre == "pixtral") reader.vocabulary.pre = "tekken";
}

void write_ministral(GgufWriter& writer) {
  const Config settings = writer.settings(ConfigPart::text);
  if (!is_ministral(settings)) return;
  writer.set(kQueryScaleKey, writer.decoder.rope.query_scale_beta);
  writer.set_count("@.rope.scaling.original_context_length", writer.decoder.rope.query_scale_period);
  if (const Config scaling = rope_scaling(settings); scaling.has("mscale_all_dim"))
    writer.set(kYarnLogMultiplierKey, static_cast<float>(scaling.get<double>("mscale_all_dim")));
}

void write_projector(GgufWriter& writer) {
  write_pixtral_tower(writer, PixtralConfig(writer.settings(ConfigPart::model)));
  // llama.cpp ends each row of an image with this copy, and fovea with the token itself.
  const TokenId row_end = required_token(writer.tokenizer, "[IMG_BREAK]");
  writer.add_tensor("v.token_embd.img_break", writer.decoder.embeddings.slice_rows(row_end, 1).to_floats());
}

FileLayout text_layout() {
  FileLayout layout = decoder_layout({.query_and_key = Change::pair_rows});
  layout.readers.insert(layout.readers.begin(), read_decoder);
  layout.writers.insert(layout.writers.begin(), write_ministral);  // YaRN's keys depend on its own
  layout.keys.push_back({kQueryScaleKey, KeyType::real, ConfigPart::text, "rope_scaling.llama_4_scaling_beta",
                         KeyUse::only_read});
  return layout;
}

FileLayout vision_layout() {
  FileLayout layout = pixtral_layout();
  layout.writers.push_back(write_projector);
  return layout;
}

template <bool merges>
bool has_projector(const Pair& pair) {
  return pair.projector_type() == "pixtral" && pair.projector->tensors->has(kPatchMerger) == merges;
}

/// Only the vocabulary tells a Mistral model from a Llama.
bool is_mistral(const Pair& pair) {
  const auto tokens = pair.text.metadata.get<std::vector<std::string>>("tokenizer.ggml.tokens", {});
  return pair.architecture() == "mistral3" || std::ranges::count(tokens, "[INST]") > 0;
}

}  // namespace

std::vector<ModelLayout> gguf_layouts() {
  const ModelLayout pixtral{
      .model_type = "llava",
      .architectures = {"llama", "mistral3"},
      .projector_type = "pixtral",
      .claims = has_projector<false>,
      .implied_config = R"({"vision_feature_layer": -1, "vision_feature_select_strategy": "full",
                            "text_config": {"model_type": "mistral"}, "vision_config": {"model_type": "pixtral"}})",
      .text_config = decoder_config,
      .vision_config = [](const Config& config) { return PixtralConfig(config).vision; },
      .nests_text_config = true,
      .text = text_layout(),
      .projector = vision_layout(),
      .output_tensor = "mm.2.weight"};
  ModelLayout small = pixtral;
  small.model_type = "mistral3";
  small.architectures = {"mistral3", "llama"};
  small.claims = has_projector<true>;
  return {pixtral, small};
}

std::vector<ModelLayout> text_gguf_layouts() {
  return {{.model_type = "mistral",
           .architectures = {"llama", "mistral3"},
           .claims = is_mistral,
           .text_config = decoder_config,
           .text = text_layout()},
          {.model_type = kMinistralType,
           .architectures = {"mistral3"},
           .text_config = decoder_config,
           .text = text_layout()}};
}

}  // namespace fovea::pixtral
