#include <fmt/core.h>

#include "models/common/rope_settings.h"
#include "models/gguf/shared_layouts.h"

namespace fovea::gguf {
namespace {

using enum KeyType;
using enum KeyUse;

constexpr char kActivationKey[] = "fovea.vision.activation";

void read_tower(GgufReader& reader) {
  const int last_block = reader.size("clip.vision.block_count") - 1;
  if (!reader.file.tensors->has(fmt::format("v.blk.{}.ln1.weight", last_block)))
    reader.reject("clip.vision.block_count", "is more than the layers in the file");
  // `feed_forward_length` can be 0 or wrong, and old files swap the two matrices' names.
  const int width = reader.size("clip.vision.embedding_length");
  const int rows = reader.dimension("v.blk.0.ffn_up.weight", 0);
  reader.set(ConfigPart::vision, "intermediate_size",
             rows != width ? rows : reader.dimension("v.blk.0.ffn_up.weight", 1));
  // Each family's default is its own kind of GELU, but for Qwen2.5-VL's, which is SiLU anyway.
  if (!reader.has(kActivationKey) && reader.get<bool>("clip.use_silu", false))
    reader.set(ConfigPart::vision, "hidden_act", "silu");
}

}  // namespace

FileLayout projector_layout(std::string_view layers, std::string_view heads) {
  return {.keys = {{"clip.vision.patch_size", count, ConfigPart::vision, "patch_size", required},
                   {"clip.vision.embedding_length", count, ConfigPart::vision, "hidden_size", required},
                   {"clip.vision.block_count", count, ConfigPart::vision, layers, required},
                   {"clip.vision.attention.head_count", count, ConfigPart::vision, heads, required},
                   {"clip.vision.image_mean", reals, ConfigPart::image, "image_mean"},
                   {"clip.vision.image_std", reals, ConfigPart::image, "image_std"},
                   {kActivationKey, text, ConfigPart::vision, "hidden_act"},
                   {"fovea.vision.rope.freq_base", real, ConfigPart::vision, "rope_theta", only_read},
                   {"fovea.vision.resample", count, ConfigPart::image, "resample"}},
          .readers = {read_tower}};
}

void write_tower(const GgufWriter& writer, const TowerSettings& tower) {
  const Patching& patching = tower.patching;
  writer.set_count("clip.vision.feed_forward_length", tower.mlp_width);
  writer.set_count("clip.vision.block_count", tower.layers);
  writer.set("clip.vision.image_mean", std::vector(patching.mean.begin(), patching.mean.end()));
  writer.set("clip.vision.image_std", std::vector(patching.deviation.begin(), patching.deviation.end()));
  writer.set("clip.vision.attention.layer_norm_epsilon", tower.epsilon);
  if (tower.activation != Activation::quick_gelu)
    writer.set(tower.activation == Activation::silu ? "clip.use_silu" : "clip.use_gelu", true);
  const Config vision = writer.settings(ConfigPart::vision);
  const auto theta = static_cast<float>(read_rope_theta(vision, rope_scaling(vision)));
  if (theta != 10000) writer.set("fovea.vision.rope.freq_base", theta);
}

FileLayout siglip_layout(std::vector<std::string_view> prefixes) {
  FileLayout layout = projector_layout();
  append(layout.keys,
         {{"clip.vision.image_size", count, ConfigPart::vision, "image_size", required},
          {"clip.vision.attention.layer_norm_epsilon", real, ConfigPart::vision, "layer_norm_eps"}});
  layout.tensors = {{std::move(prefixes), clip_tensors()}};
  layout.writers = {[](GgufWriter& writer) {
    write_tower(writer, read_siglip(writer.settings(ConfigPart::vision), writer.settings(ConfigPart::image)));
  }};
  return layout;
}

std::vector<TensorName> clip_tensors() {
  return {{"v.patch_embd.*", "embeddings.patch_embedding.*"},
          {"v.position_embd.weight", "embeddings.position_embedding.weight", Change::none, Storage::f32},
          {"v.class_embd", "embeddings.class_embedding"},
          {"v.pre_ln.*", "pre_layrnorm.*"},
          {"v.post_ln.*", "post_layernorm.*"},
          {"v.blk.#.ln1.*", "encoder.layers.#.layer_norm1.*"},
          {"v.blk.#.attn_q.*", "encoder.layers.#.self_attn.q_proj.*"},
          {"v.blk.#.attn_k.*", "encoder.layers.#.self_attn.k_proj.*"},
          {"v.blk.#.attn_v.*", "encoder.layers.#.self_attn.v_proj.*"},
          {"v.blk.#.attn_out.*", "encoder.layers.#.self_attn.out_proj.*"},
          {"v.blk.#.ln2.*", "encoder.layers.#.layer_norm2.*"},
          {"v.blk.#.ffn_up.*", "encoder.layers.#.mlp.fc1.*"},
          {"v.blk.#.ffn_down.*", "encoder.layers.#.mlp.fc2.*"}};
}

std::vector<TensorName> hd_projector_tensors() {
  return {{"mm.0.*", "img_projection.0.*"},
          {"mm.2.*", "img_projection.2.*"},
          {"v.row_separator", "sub_GN"},
          {"v.view_separator", "glb_GN"}};
}

}  // namespace fovea::gguf
