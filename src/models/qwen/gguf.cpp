#include <algorithm>
#include <cmath>

#include "models/common/rope_settings.h"
#include "models/gguf/shared_layouts.h"
#include "models/qwen/qwen.h"

namespace fovea::qwen {
namespace {

using namespace gguf;
using enum KeyType;

constexpr char kSectionsKey[] = "@.rope.dimension_sections";
constexpr char kFullBlocksKey[] = "fovea.vision.full_attention_blocks";
constexpr char kOldFullBlocksKey[] = "clip.vision.fullatt_block_indexes";
constexpr char kPeriodKey[] = "clip.vision.n_wa_pattern";
constexpr char kTapsKey[] = "clip.vision.is_deepstack_layers";
constexpr char kFewestPixelsKey[] = "fovea.vision.min_pixels";
constexpr char kMostPixelsKey[] = "fovea.vision.max_pixels";

void read_axes(Reading& reading) {
  auto sections = reading.get<std::vector<int>>(kSectionsKey);
  sections.resize(3);  // llama.cpp has a fourth axis
  reading.set(Place::text, "rope_scaling.mrope_section", sections);
}

void write_axes(Writing& writing) {
  const Settings model(writing.settings(Place::model));
  std::vector<int> sections = read_sections(rope_scaling(writing.settings(Place::text)), model.is_qwen3);
  sections.push_back(0);
  writing.set(kSectionsKey, sections);
  if (model.is_qwen3) writing.set_count("@.n_deepstack_layers", writing.decoder.deepstack);
}

void write_projector(Writing& writing) {
  const Settings model(writing.settings(Place::model));
  if (model.vision.size("temporal_patch_size", 2) != 2)
    model.vision.reject("temporal_patch_size", "must be 2 in a GGUF file");
  const Config image_settings = writing.settings(Place::image);
  write_tower(writing, read_tower(model, image_settings));
  writing.set_count("clip.vision.spatial_merge_size", model.merge);
  writing.set(kFewestPixelsKey, read_fewest_pixels(model, image_settings));
  writing.set(kMostPixelsKey, read_most_pixels(model, image_settings));
}

void read_windows(Reading& reading) {
  if (reading.has(kFullBlocksKey) || reading.has(kOldFullBlocksKey)) return;
  const int period = reading.size(kPeriodKey, 8);
  std::vector<int> full;
  for (int block = period - 1; block < reading.size("clip.vision.block_count"); block += period)
    full.push_back(block);
  reading.set(Place::vision, "fullatt_block_indexes", full);
}

void write_windows(Writing& writing) {
  const Config vision = writing.settings(Place::vision);
  const auto full = vision.get<std::vector<int>>("fullatt_block_indexes");
  writing.set_count(kPeriodKey, 1 + (full.empty() ? vision.size("depth")
                                                  : std::clamp(full.front(), 0, vision.size("depth"))));
  writing.set_count("clip.vision.image_size", 560);  // llama.cpp wants one, and does not use it
}

std::vector<int> read_taps(const Config& config) {
  return Settings(config).vision.get<std::vector<int>>("deepstack_visual_indexes");
}

void read_qwen3_tower(Reading& reading) {
  // A block that has a merger is a tap even if the key is missing.
  const auto is_tap = reading.get<std::vector<bool>>(kTapsKey, std::vector<bool>());
  constexpr int kDeepest = 256;
  std::vector<int> taps;
  for (int block = 0; block < kDeepest; ++block) {
    const bool has_merger = reading.file.tensors->has("v.deepstack." + std::to_string(block) + ".fc1.weight");
    if (has_merger || (block < std::ssize(is_tap) && is_tap[block])) taps.push_back(block);
  }
  reading.set(Place::vision, "deepstack_visual_indexes", taps);
  reading.set(Place::vision, "num_position_embeddings", reading.dimension("v.position_embd.weight", 0));
}

void write_qwen3_tower(Writing& writing) {
  const Config config = writing.settings(Place::model);
  const Settings model(config);
  std::vector<bool> is_tap(model.vision.size("depth"));
  for (const int block : read_taps(config)) is_tap[block] = true;
  writing.set(kTapsKey, is_tap);
  const auto side = static_cast<int>(std::lround(std::sqrt(model.vision.size("num_position_embeddings"))));
  writing.set_count("clip.vision.image_size", side * model.patch);
}

/// The first Qwen2.5-VL projectors took Qwen2-VL's type, and added keys for what differs.
bool is_qwen25(const Pair& pair) {
  return pair.projector_type() == "qwen2.5vl_merger" ||
         (pair.projector_type() == "qwen2vl_merger" &&
          pair.projector->metadata.get("clip.use_rms_norm", false));
}

/// What the two generations share.
ModelLayout vision_layout() {
  ModelLayout layout{.text_config = decoder_config,
                     .vision_config = [](const Config& config) { return Settings(config).vision; },
                     .nests_text_config = true,
                     .text = decoder_layout({}),
                     .projector = projector_layout("depth", "num_heads"),
                     .output_tensor = "mm.2.weight"};
  layout.text.readers.push_back(read_axes);
  layout.text.writers.push_back(write_axes);
  append(layout.projector.keys,
         {{"clip.vision.spatial_merge_size", count, Place::vision, "spatial_merge_size"},
          {"clip.vision.image_min_pixels", count, Place::image, "min_pixels", KeyUse::only_read},
          {"clip.vision.image_max_pixels", count, Place::image, "max_pixels", KeyUse::only_read},
          {kFewestPixelsKey, exact_real, Place::image, "min_pixels"},
          {kMostPixelsKey, exact_real, Place::image, "max_pixels"}});
  layout.projector.tensors = {{{"visual.", "model.visual."},
                               {{"v.patch_embd.weight", "patch_embed.proj.weight", Change::split_time},
                                {"v.blk.#.ln1.*", "blocks.#.norm1.*"},
                                {"v.blk.#.attn_out.*", "blocks.#.attn.proj.*"},
                                {"v.blk.#.ln2.*", "blocks.#.norm2.*"}}}};
  layout.projector.writers.push_back(write_projector);
  return layout;
}

ModelLayout qwen25_layout() {
  ModelLayout layout = vision_layout();
  layout.model_type = "qwen2_5_vl";
  layout.architectures = {"qwen2vl"};
  layout.projector_type = "qwen2.5vl_merger";
  layout.claims = is_qwen25;
  FileLayout& projector = layout.projector;
  append(projector.keys,
         {{"clip.vision.window_size", count, Place::vision, "window_size"},
          {kOldFullBlocksKey, integers, Place::vision, "fullatt_block_indexes", KeyUse::only_read},
          {kFullBlocksKey, integers, Place::vision, "fullatt_block_indexes"}});
  append(projector.tensors.front().names, {{"v.blk.#.attn_%.*", "blocks.#.attn.qkv.*", Change::split_qkv},
                                           {"v.blk.#.ffn_gate.*", "blocks.#.mlp.gate_proj.*"},
                                           {"v.blk.#.ffn_up.*", "blocks.#.mlp.up_proj.*"},
                                           {"v.blk.#.ffn_down.*", "blocks.#.mlp.down_proj.*"},
                                           {"v.post_ln.weight", "merger.ln_q.weight"},
                                           {"mm.#.*", "merger.mlp.#.*"}});
  projector.readers.push_back(read_windows);
  projector.writers.push_back(write_windows);
  return layout;
}

ModelLayout qwen3_layout() {
  ModelLayout layout = vision_layout();
  layout.model_type = "qwen3_vl";
  layout.architectures = {"qwen3vl"};
  layout.projector_type = "qwen3vl_merger";
  append(layout.projector.tensors.front().names,
         {{"v.patch_embd.bias", "patch_embed.proj.bias"},
          {"v.position_embd.weight", "pos_embed.weight", Change::none, Storage::f32},
          {"v.blk.#.attn_qkv.*", "blocks.#.attn.qkv.*"},
          {"v.blk.#.ffn_up.*", "blocks.#.mlp.linear_fc1.*"},
          {"v.blk.#.ffn_down.*", "blocks.#.mlp.linear_fc2.*"},
          {"v.post_ln.*", "merger.norm.*"},
          {"mm.0.*", "merger.linear_fc1.*"},
          {"mm.2.*", "merger.linear_fc2.*"},
          {.stored = "v.deepstack.#.norm.*", .name = "deepstack_merger_list.#.norm.*", .numbers = read_taps},
          {.stored = "v.deepstack.#.fc1.*",
           .name = "deepstack_merger_list.#.linear_fc1.*",
           .numbers = read_taps},
          {.stored = "v.deepstack.#.fc2.*",
           .name = "deepstack_merger_list.#.linear_fc2.*",
           .numbers = read_taps}});
  layout.projector.readers.push_back(read_qwen3_tower);
  layout.projector.writers.push_back(write_qwen3_tower);
  return layout;
}

}  // namespace

std::vector<ModelLayout> gguf_layouts() {
  return {qwen25_layout(), qwen3_layout()};
}

// Text has one position on all three axes, so a vision model's decoder needs no sections for it.
std::vector<ModelLayout> text_gguf_layouts() {
  return {{.model_type = "qwen2",
           .architectures = {"qwen2", "qwen2vl"},
           .text_config = decoder_config,
           .text = decoder_layout({})},
          {.model_type = "qwen3",
           .architectures = {"qwen3", "qwen3vl"},
           .text_config = decoder_config,
           .text = decoder_layout({})}};
}

}  // namespace fovea::qwen
