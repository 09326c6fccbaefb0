#include <algorithm>

#include "models/common/chat_renderer.h"
#include "models/common/rope_settings.h"
#include "models/gguf/shared_layouts.h"
#include "models/gguf/yarn_keys.h"
#include "models/pixtral/pixtral.h"

namespace fovea::pixtral {
namespace {

using namespace gguf;
using enum KeyType;

constexpr char kMergeKey[] = "clip.vision.spatial_merge_size";
constexpr char kQueryScaleKey[] = "@.attention.temperature_scale";
constexpr char kMerger[] = "mm.patch_merger.weight";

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

void read_projector(GgufReader& reader) {
  reader.set(ConfigPart::model, "multimodal_projector_bias", reader.file.tensors->has("mm.1.bias"));
  reader.set(ConfigPart::model, "spatial_merge_size", reader.size(kMergeKey, 1));
}

void write_projector(GgufWriter& writer) {
  const PixtralConfig model(writer.settings(ConfigPart::model));
  write_tower(writer, read_tower(model, writer.settings(ConfigPart::image)));
  if (model.is_mistral_small) writer.set_count(kMergeKey, model.merge);
  // llama.cpp ends each row of an image with this copy, and fovea with the token itself.
  const TokenId row_end = required_token(writer.tokenizer, "[IMG_BREAK]");
  writer.add_tensor("v.token_embd.img_break", writer.decoder.embeddings.slice_rows(row_end, 1).to_floats());
}

FileLayout text_layout() {
  FileLayout layout = decoder_layout({.query_and_key = Change::pair_rows});
  layout.readers.insert(layout.readers.begin(), read_decoder);
  layout.writers.insert(layout.writers.begin(), write_ministral);  // YaRN's keys depend on its own
  layout.keys.push_back(
      {kQueryScaleKey, real, ConfigPart::text, "rope_scaling.llama_4_scaling_beta", KeyUse::only_read});
  return layout;
}

FileLayout vision_layout() {
  FileLayout layout = projector_layout();
  append(layout.keys,
         {{"clip.vision.image_size", count, ConfigPart::vision, "image_size", KeyUse::required},
          {"clip.vision.preproc_image_size", count, ConfigPart::image, "size.longest_edge"},
          {"fovea.vision.projector.activation", text, ConfigPart::model, "projector_hidden_act"}});
  layout.tensors = {
      {{"vision_tower.", "model.vision_tower."},
       {{"v.patch_embd.weight", "patch_conv.weight"},
        {"v.pre_ln.weight", "ln_pre.weight"},
        {"v.blk.#.ln1.weight", "transformer.layers.#.attention_norm.weight"},
        {"v.blk.#.attn_q.weight", "transformer.layers.#.attention.q_proj.weight", Change::pair_rows},
        {"v.blk.#.attn_k.weight", "transformer.layers.#.attention.k_proj.weight", Change::pair_rows},
        {"v.blk.#.attn_v.weight", "transformer.layers.#.attention.v_proj.weight"},
        {"v.blk.#.attn_out.weight", "transformer.layers.#.attention.o_proj.weight"},
        {"v.blk.#.ln2.weight", "transformer.layers.#.ffn_norm.weight"},
        {"v.blk.#.ffn_gate.weight", "transformer.layers.#.feed_forward.gate_proj.weight"},
        {"v.blk.#.ffn_up.weight", "transformer.layers.#.feed_forward.up_proj.weight"},
        {"v.blk.#.ffn_down.weight", "transformer.layers.#.feed_forward.down_proj.weight"}}},
      {{"multi_modal_projector.", "model.multi_modal_projector."},
       {{"mm.1.*", "linear_1.*"},
        {"mm.2.*", "linear_2.*"},
        {"mm.input_norm.weight", "norm.weight"},
        {kMerger, "patch_merger.merging_layer.weight", Change::none, Storage::f32}}}};
  layout.readers.push_back(read_projector);
  layout.writers.push_back(write_projector);
  return layout;
}

template <bool merges>
bool has_projector(const Pair& pair) {
  return pair.projector_type() == "pixtral" && pair.projector->tensors->has(kMerger) == merges;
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
