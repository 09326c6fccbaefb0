#include <algorithm>
#include <cmath>

#include "models/common/rope_settings.h"
#include "models/gguf/shared_layouts.h"
#include "models/qwen/qwen.h"
#include "models/qwen/text_layouts.h"

namespace fovea::qwen {
namespace {

using namespace gguf;
using enum KeyType;

constexpr char kFullLayersKey[] = "fovea.vision.full_attention_blocks";
constexpr char kOldFullLayersKey[] = "clip.vision.fullatt_block_indexes";
constexpr char kPeriodKey[] = "clip.vision.n_wa_pattern";
constexpr char kTapsKey[] = "clip.vision.is_deepstack_layers";
constexpr char kFewestVideoPixelsKey[] = "fovea.video.min_pixels";
constexpr char kMostVideoPixelsKey[] = "fovea.video.max_pixels";
constexpr char kTimeStepsKey[] = "fovea.video.tokens_per_second";

void write_axes(GgufWriter& writer) {
  const QwenConfig model(writer.settings(ConfigPart::model));
  write_mrope_sections(writer, read_sections(rope_scaling(writer.settings(ConfigPart::text)), model));
  if (model.is_qwen3 && !model.is_hybrid) writer.set_count("@.n_deepstack_layers", writer.decoder.deepstack);
}

void write_projector(GgufWriter& writer) {
  const QwenConfig model(writer.settings(ConfigPart::model));
  if (model.vision.size("temporal_patch_size", 2) != 2)
    model.vision.reject("temporal_patch_size", "must be 2 in a GGUF file");
  const Config image_settings = writer.settings(ConfigPart::image);
  write_tower(writer, read_tower(model, image_settings));
  write_area_keys(writer, model.merge, read_pixel_limits(model, image_settings));
}

void write_video_pixels(GgufWriter& writer) {
  const auto [fewest, most] =
      read_video_pixels(QwenConfig(writer.settings(ConfigPart::model)), writer.settings(ConfigPart::video));
  writer.set(kFewestVideoPixelsKey, fewest);
  writer.set(kMostVideoPixelsKey, most);
}

// llama.cpp has no keys for video, so these two fill in the published models' settings. Qwen2.5-VL's frames
// have the limits of its images.
void read_qwen25_video(GgufReader& reader) {
  if (!reader.has(kTimeStepsKey)) reader.set(ConfigPart::vision, "tokens_per_second", 2);
  if (reader.has(kMostVideoPixelsKey)) return;
  const auto [fewest, most] = read_pixel_limits(QwenConfig(reader.config), reader.image_settings);
  reader.set(ConfigPart::video, "min_pixels", fewest);
  reader.set(ConfigPart::video, "max_pixels", most);
}

void read_qwen3_video(GgufReader& reader) {
  if (reader.has(kMostVideoPixelsKey)) return;
  reader.set(ConfigPart::video, "size.shortest_edge", 4096);
  reader.set(ConfigPart::video, "size.longest_edge", 25'165'824);
}

void read_windows(GgufReader& reader) {
  if (reader.has(kFullLayersKey) || reader.has(kOldFullLayersKey)) return;
  const int period = reader.size(kPeriodKey, 8);
  std::vector<int> full;
  for (int layer = period - 1; layer < reader.size("clip.vision.block_count"); layer += period)
    full.push_back(layer);
  reader.set(ConfigPart::vision, "fullatt_block_indexes", full);
}

void write_windows(GgufWriter& writer) {
  const Config vision = writer.settings(ConfigPart::vision);
  const auto full = vision.get<std::vector<int>>("fullatt_block_indexes");
  writer.set_count(kPeriodKey, 1 + (full.empty() ? vision.size("depth")
                                                 : std::clamp(full.front(), 0, vision.size("depth"))));
  writer.set_count("clip.vision.image_size", 560);  // llama.cpp wants one, and does not use it
}

std::vector<int> read_taps(const Config& config) {
  return QwenConfig(config).taps;
}

void read_qwen3_tower(GgufReader& reader) {
  // A layer that has a merger is a tap even if the key is missing.
  const auto is_tap = reader.get<std::vector<bool>>(kTapsKey, std::vector<bool>());
  constexpr int kDeepest = 256;
  std::vector<int> taps;
  for (int layer = 0; layer < kDeepest; ++layer) {
    const bool has_merger = reader.file.tensors->has("v.deepstack." + std::to_string(layer) + ".fc1.weight");
    if (has_merger || (layer < std::ssize(is_tap) && is_tap[layer])) taps.push_back(layer);
  }
  reader.set(ConfigPart::vision, "deepstack_visual_indexes", taps);
  reader.set(ConfigPart::vision, "num_position_embeddings", reader.dimension("v.position_embd.weight", 0));
}

void write_qwen3_tower(GgufWriter& writer) {
  const Config config = writer.settings(ConfigPart::model);
  const QwenConfig model(config);
  std::vector<bool> is_tap(model.vision.size("depth"));
  for (const int layer : read_taps(config)) is_tap[layer] = true;
  writer.set(kTapsKey, is_tap);
  const auto side = static_cast<int>(std::lround(std::sqrt(model.vision.size("num_position_embeddings"))));
  writer.set_count("clip.vision.image_size", side * model.patch);
}

/// The first Qwen2.5-VL projectors took Qwen2-VL's type, and added keys for what differs.
bool is_qwen25(const Pair& pair) {
  return pair.projector_type() == "qwen2.5vl_merger" ||
         (pair.projector_type() == "qwen2vl_merger" &&
          pair.projector->metadata.get("clip.use_rms_norm", false));
}

/// What all generations share.
ModelLayout vision_layout(FileLayout decoder) {
  ModelLayout layout{.text_config = decoder_config,
                     .vision_config = [](const Config& config) { return QwenConfig(config).vision; },
                     .nests_text_config = true,
                     .text = std::move(decoder),
                     .projector = projector_layout("depth", "num_heads"),
                     .output_tensor = "mm.2.weight"};
  layout.text.readers.push_back(read_mrope_sections);
  layout.text.writers.push_back(write_axes);
  add_area_keys(layout.projector);
  append(layout.projector.keys, {{kFewestVideoPixelsKey, exact_real, ConfigPart::video, "size.shortest_edge"},
                                 {kMostVideoPixelsKey, exact_real, ConfigPart::video, "size.longest_edge"},
                                 {kVideoFpsKey, exact_real, ConfigPart::video, "fps"},
                                 {kVideoFramesKey, count, ConfigPart::video, "num_frames"},
                                 {"fovea.video.min_frames", count, ConfigPart::video, "min_frames"},
                                 {kVideoMostFramesKey, count, ConfigPart::video, "max_frames"},
                                 {"fovea.video.caps_pixels", flag, ConfigPart::video, "cap_pixels_per_frame"},
                                 {"fovea.video.capped_tokens", count, ConfigPart::video, "max_video_tokens"},
                                 {kVideoFilterKey, count, ConfigPart::video, "resample"}});
  layout.projector.tensors = {{{"visual.", "model.visual.", "model.language_model.visual."},
                               {{"v.patch_embd.weight", "patch_embed.proj.weight", Change::split_time},
                                {"v.blk.#.ln1.*", "blocks.#.norm1.*"},
                                {"v.blk.#.attn_out.*", "blocks.#.attn.proj.*"},
                                {"v.blk.#.ln2.*", "blocks.#.norm2.*"}}}};
  append(layout.projector.writers, {write_projector, write_video_pixels});
  return layout;
}

ModelLayout qwen25_layout() {
  ModelLayout layout = vision_layout(decoder_layout({}));
  layout.model_type = "qwen2_5_vl";
  layout.architectures = {"qwen2vl"};
  layout.projector_type = "qwen2.5vl_merger";
  layout.claims = is_qwen25;
  FileLayout& projector = layout.projector;
  append(projector.keys,
         {{"clip.vision.window_size", count, ConfigPart::vision, "window_size"},
          {kOldFullLayersKey, integers, ConfigPart::vision, "fullatt_block_indexes", KeyUse::only_read},
          {kFullLayersKey, integers, ConfigPart::vision, "fullatt_block_indexes"},
          {kTimeStepsKey, exact_real, ConfigPart::vision, "tokens_per_second"}});
  append(projector.tensors.front().names, {{"v.blk.#.attn_%.*", "blocks.#.attn.qkv.*", Change::split_qkv},
                                           {"v.blk.#.ffn_gate.*", "blocks.#.mlp.gate_proj.*"},
                                           {"v.blk.#.ffn_up.*", "blocks.#.mlp.up_proj.*"},
                                           {"v.blk.#.ffn_down.*", "blocks.#.mlp.down_proj.*"},
                                           {"v.post_ln.weight", "merger.ln_q.weight"},
                                           {"mm.#.*", "merger.mlp.#.*"}});
  append(projector.readers, {read_windows, read_qwen25_video});
  projector.writers.push_back(write_windows);
  return layout;
}

ModelLayout qwen3_layout(std::string_view model_type, std::string_view architecture, FileLayout decoder) {
  ModelLayout layout = vision_layout(std::move(decoder));
  layout.model_type = model_type;
  layout.architectures = {architecture};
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
  append(layout.projector.readers, {read_qwen3_tower, read_qwen3_video});
  layout.projector.writers.push_back(write_qwen3_tower);
  return layout;
}

ModelLayout hybrid_layout(std::string_view model_type, std::string_view architecture, bool has_experts) {
  ModelLayout layout = qwen3_layout(model_type, architecture, hybrid_text_layout(has_experts));
  layout.without_projector = &kHybridDecoderFamily;
  layout.implied_config = R"({"text_config": {"partial_rotary_factor": 1}})";
  layout.stacked_matrices = hybrid_stacked_matrices;
  return layout;
}

}  // namespace

std::vector<ModelLayout> gguf_layouts() {
  ModelLayout sparse = qwen3_layout("qwen3_vl_moe", "qwen3vlmoe", sparse_text_layout());
  sparse.without_projector = &kDecoderFamily;
  return {qwen25_layout(), qwen3_layout("qwen3_vl", "qwen3vl", decoder_layout({})), sparse};
}

std::vector<ModelLayout> hybrid_gguf_layouts() {
  return {hybrid_layout("qwen3_5", "qwen35", false), hybrid_layout("qwen3_5_moe", "qwen35moe", true)};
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
