#include <algorithm>

#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/gemma3/gemma3.h"
#include "models/gguf/shared_layouts.h"

namespace fovea::gemma3 {
namespace {

using namespace gguf;
using enum KeyType;

constexpr char kQueryScalarKey[] = "fovea.attention.query_scalar";
constexpr char kWindowBaseKey[] = "@.rope.freq_base_swa";
constexpr char kPoolKey[] = "clip.vision.projector.scale_factor";

void read_decoder(GgufReader& reader) {
  if (reader.get<double>("@.final_logit_softcapping", 0) != 0)
    reader.reject("@.final_logit_softcapping", "is not supported");
  if (!reader.has(kQueryScalarKey)) {
    // No key of llama.cpp's holds it. The 27B model is the exception, and is known by its depth.
    const int share = std::max(1, reader.size("@.embedding_length") / reader.size("@.attention.head_count"));
    const bool is_27b = reader.size("@.block_count") == 62;
    reader.set(ConfigPart::text, "query_pre_attn_scalar",
               is_27b ? share : reader.size("@.attention.key_length", share));
  }

  // A marker that a file calls an ordinary token would be spelled out in pieces.
  constexpr int kControl = 3;
  GgufVocabulary& vocabulary = reader.vocabulary;
  for (const char* marker : {"<start_of_turn>", "<end_of_turn>", "<start_of_image>", "<end_of_image>"}) {
    const std::size_t id = std::ranges::find(vocabulary.tokens, marker) - vocabulary.tokens.begin();
    if (id < vocabulary.tokens.size() && id < vocabulary.token_types.size())
      vocabulary.token_types[id] = kControl;
  }

  // Many files cut the vocabulary just before the token that stands for an image's embeddings.
  if (!reader.pair.projector || std::ranges::count(vocabulary.tokens, kImageToken) > 0) return;
  vocabulary.tokens.emplace_back(kImageToken);
  vocabulary.token_types.push_back(kControl);
  if (!vocabulary.scores.empty()) vocabulary.scores.push_back(0);
}

void write_decoder(GgufWriter& writer) {
  const Config window =
      writer.settings(ConfigPart::text).section("rope_parameters").section("sliding_attention");
  if (read_rope_type(window) != "default") window.reject("rope_type", "must be default in a GGUF file");
  if (window.has("rope_theta")) writer.set(kWindowBaseKey, read_positive(window, "rope_theta", 1));

  const std::vector<DecoderLayer>& layers = writer.decoder.layers;
  const auto first_global =
      std::ranges::find(layers, 0, [](const DecoderLayer& layer) { return layer.mixer->state().window; });
  writer.set_count("@.attention.sliding_window_pattern", static_cast<int>(first_global - layers.begin()) + 1);
}

void read_pool(GgufReader& reader) {
  const int patches = reader.size("clip.vision.image_size") / reader.size("clip.vision.patch_size");
  const int pool = reader.size(kPoolKey, 4);
  if (patches % pool != 0) reader.reject(kPoolKey, "must divide the patches on the image's side");
  const int side = std::min(patches / pool, 4096);
  reader.set(ConfigPart::model, "mm_tokens_per_image", side * side);
}

void write_pool(GgufWriter& writer) {
  writer.set_count(kPoolKey, Gemma3Geometry(writer.settings(ConfigPart::model)).pool);
}

FileLayout text_layout() {
  constexpr Change kNorm = Change::add_one;
  FileLayout layout = decoder_layout(
      {.norms = kNorm,
       .own = {{"blk.#.ffn_norm.weight", "layers.#.pre_feedforward_layernorm.weight", kNorm},
               {"blk.#.post_attention_norm.weight", "layers.#.post_attention_layernorm.weight", kNorm},
               {"blk.#.post_ffw_norm.weight", "layers.#.post_feedforward_layernorm.weight", kNorm}}});
  append(layout.keys, {{kWindowBaseKey, real, ConfigPart::text, "rope_local_base_freq"},
                       {kQueryScalarKey, real, ConfigPart::text, "query_pre_attn_scalar"}});
  std::ranges::find(layout.keys, "hidden_act", &KeyName::setting)->setting = "hidden_activation";
  layout.readers.push_back(read_decoder);
  layout.writers.push_back(write_decoder);
  return layout;
}

}  // namespace

std::vector<ModelLayout> gguf_layouts() {
  FileLayout projector = siglip_layout({"vision_tower.vision_model.", "vision_tower.",
                                        "model.vision_tower.vision_model.", "model.vision_tower."});
  append(projector.keys,
         {{"fovea.vision.pan_and_scan", flag, ConfigPart::image, "do_pan_and_scan"},
          {"fovea.vision.pan_and_scan_max_crops", count, ConfigPart::image, "pan_and_scan_max_num_crops"},
          {"fovea.vision.pan_and_scan_min_crop", count, ConfigPart::image, "pan_and_scan_min_crop_size"},
          {"fovea.vision.pan_and_scan_min_ratio", exact_real, ConfigPart::image,
           "pan_and_scan_min_ratio_to_activate"}});
  projector.tensors.push_back(
      {{"multi_modal_projector.", "model.multi_modal_projector."},
       {{"mm.soft_emb_norm.weight", "mm_soft_emb_norm.weight", Change::add_one},
        {"mm.input_projection.weight", "mm_input_projection_weight", Change::none, Storage::f32}}});
  projector.readers.push_back(read_pool);
  projector.writers.push_back(write_pool);
  return {{.model_type = "gemma3",
           .architectures = {"gemma3"},
           .projector_type = "gemma3",
           .text_config = decoder_config,
           .vision_config = tower_config,
           .nests_text_config = true,
           .text = text_layout(),
           .projector = std::move(projector),
           .output_tensor = "mm.input_projection.weight",
           .output_axis = 1}};
}

std::vector<ModelLayout> text_gguf_layouts() {
  return {{.model_type = "gemma3_text",
           .architectures = {"gemma3"},
           .text_config = decoder_config,
           .text = text_layout()}};
}

}  // namespace fovea::gemma3
