#include "models/gguf/pixtral_layout.h"

#include "models/gguf/shared_layouts.h"

namespace fovea::gguf {
namespace {

void read_pixtral_projector(GgufReader& reader) {
  reader.set(ConfigPart::model, "multimodal_projector_bias", reader.file.tensors->has("mm.1.bias"));
  reader.set(ConfigPart::model, "spatial_merge_size", reader.size(kMergeSizeKey, 1));
}

}  // namespace

FileLayout pixtral_layout() {
  using enum KeyType;
  FileLayout layout = projector_layout();
  append(layout.keys,
         {{"clip.vision.image_size", count, ConfigPart::vision, "image_size", KeyUse::required},
          {"clip.vision.preproc_image_size", count, ConfigPart::image, "size.longest_edge"},
          {"fovea.vision.projector.activation", text, ConfigPart::model, "projector_hidden_act"}});
  layout.tensors = {
      {{"vision_tower.", "model.vision_tower.", "model.vision_encoder."},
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
      {{"multi_modal_projector.", "model.multi_modal_projector.", "model.vision_projection."},
       {{"mm.1.*", "linear_1.*"},
        {"mm.2.*", "linear_2.*"},
        {"mm.input_norm.weight", "norm.weight"},
        {kPatchMerger, "patch_merger.merging_layer.weight", Change::none, Storage::f32}}}};
  layout.readers.push_back(read_pixtral_projector);
  return layout;
}

void write_pixtral_tower(const GgufWriter& writer, const PixtralTower& model) {
  write_tower(writer, read_pixtral_tower(model, writer.settings(ConfigPart::image)));
  if (model.has_merger) writer.set_count(kMergeSizeKey, model.merge);
}

}  // namespace fovea::gguf
