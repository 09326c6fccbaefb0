#include "base/error.h"
#include "models/gguf/shared_layouts.h"
#include "models/glm_ocr/glm_ocr.h"

namespace fovea::glm_ocr {
namespace {

using namespace gguf;

/// GLM-4's text models have no sections, and GLM-4V's decoders have biases.
void refuse_other_glms(GgufReader& reader) {
  if (!reader.has("@.rope.dimension_sections") || reader.file.tensors->has("blk.0.attn_q.bias") ||
      reader.file.tensors->has("blk.0.attn_qkv.bias")) {
    fail("{} is a GLM-4 or GLM-4V model, and of that architecture only GLM-OCR is supported",
         reader.file.metadata.file());
  }
}

void read_decoder(GgufReader& reader) {
  read_mtp_layers(reader);
  read_mrope_sections(reader);
}

void write_decoder(GgufWriter& writer) {
  write_mtp_layers(writer);
  write_mrope_sections(writer, read_sections(writer.settings(ConfigPart::text)));
  // Without this key, llama.cpp would go on past the usual end of an answer.
  if (const auto end = writer.tokenizer.find("<|user|>"))
    writer.set_count("tokenizer.ggml.eot_token_id", *end);
}

void write_projector(GgufWriter& writer) {
  const Config vision = writer.settings(ConfigPart::vision);
  const Config image_settings = writer.settings(ConfigPart::image);
  write_tower(writer, read_tower(vision, image_settings));
  write_area_keys(writer, read_merge_size(vision), read_pixel_limits(image_settings));
}

FileLayout text_layout() {
  FileLayout layout = decoder_layout(
      {.own = {{"blk.#.post_attention_norm.weight", "layers.#.post_self_attn_layernorm.weight"},
               {"blk.#.ffn_up.weight", "layers.#.mlp.gate_up_proj.weight"},
               {"blk.#.post_ffw_norm.weight", "layers.#.post_mlp_layernorm.weight"},
               {"blk.#.nextn.eh_proj.weight", "layers.#.eh_proj.weight"},
               {"blk.#.nextn.enorm.weight", "layers.#.enorm.weight"},
               {"blk.#.nextn.hnorm.weight", "layers.#.hnorm.weight"},
               {"blk.#.nextn.shared_head_norm.weight", "layers.#.shared_head.norm.weight"},
               // Copies of the model's own, which are not loaded.
               {"blk.#.nextn.embed_tokens.weight", "layers.#.embed_tokens.weight"},
               {"blk.#.nextn.shared_head_head.weight", "layers.#.shared_head.head.weight"}}});
  layout.readers.insert(layout.readers.begin(), refuse_other_glms);
  layout.readers.push_back(read_decoder);
  layout.writers.push_back(write_decoder);
  return layout;
}

FileLayout vision_layout() {
  FileLayout layout = projector_layout("depth", "num_heads");
  add_area_keys(layout);
  append(layout.keys,
         {{"clip.vision.image_size", KeyType::count, ConfigPart::vision, "image_size"},
          {"clip.vision.attention.layer_norm_epsilon", KeyType::real, ConfigPart::vision, "rms_norm_eps"}});
  layout.tensors = {{{"model.visual."},
                     {{"v.patch_embd.weight", "patch_embed.proj.weight", Change::split_time},
                      {"v.patch_embd.bias", "patch_embed.proj.bias"},
                      {"v.blk.#.ln1.weight", "blocks.#.norm1.weight"},
                      {"v.blk.#.attn_qkv.*", "blocks.#.attn.qkv.*"},
                      {"v.blk.#.attn_q_norm.weight", "blocks.#.attn.q_norm.weight"},
                      {"v.blk.#.attn_k_norm.weight", "blocks.#.attn.k_norm.weight"},
                      {"v.blk.#.attn_out.*", "blocks.#.attn.proj.*"},
                      {"v.blk.#.ln2.weight", "blocks.#.norm2.weight"},
                      {"v.blk.#.ffn_gate.*", "blocks.#.mlp.gate_proj.*"},
                      {"v.blk.#.ffn_up.*", "blocks.#.mlp.up_proj.*"},
                      {"v.blk.#.ffn_down.*", "blocks.#.mlp.down_proj.*"},
                      {"v.post_ln.weight", "post_layernorm.weight"},
                      {"mm.patch_merger.*", "downsample.*"},
                      {"mm.model.fc.weight", "merger.proj.weight"},
                      {"mm.post_norm.*", "merger.post_projection_norm.*"},
                      {"mm.gate.weight", "merger.gate_proj.weight"},
                      {"mm.up.weight", "merger.up_proj.weight"},
                      {"mm.down.weight", "merger.down_proj.weight"}}}};
  layout.writers.push_back(write_projector);
  return layout;
}

}  // namespace

std::vector<ModelLayout> gguf_layouts() {
  return {{.model_type = "glm_ocr",
           .architectures = {"glm4"},
           .projector_type = "glm4v",
           .without_projector = &kDecoderFamily,
           .text_config = decoder_config,
           .vision_config = tower_config,
           .nests_text_config = true,
           .text = text_layout(),
           .projector = vision_layout(),
           .output_tensor = "mm.down.weight"}};
}

}  // namespace fovea::glm_ocr
