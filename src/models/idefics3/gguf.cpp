#include "base/strings.h"
#include "models/gguf/shared_layouts.h"
#include "models/idefics3/idefics3.h"

namespace fovea::idefics3 {
namespace {

using namespace gguf;

constexpr char kFactorKey[] = "clip.vision.projector.scale_factor";
constexpr char kLongSideKey[] = "clip.vision.preproc_image_size";
constexpr char kVideoSideKey[] = "fovea.video.max_side";

void read_tiles(GgufReader& reader) {
  const int tile = reader.size("clip.vision.image_size");
  reader.set(ConfigPart::image, "max_image_size.longest_edge", tile);
  reader.set(ConfigPart::image, "size.longest_edge", reader.size(kLongSideKey, 4 * tile));
  // llama.cpp's converter writes this for a configuration that leaves the model's own 1e-6 unsaid.
  const auto epsilon = reader.get<double>("clip.vision.attention.layer_norm_epsilon", 0);
  if (!reader.is_by_fovea() && static_cast<float>(epsilon) == 1e-5F)
    reader.set(ConfigPart::vision, "layer_norm_eps", nullptr);
}

void write_tiles(GgufWriter& writer) {
  writer.set_count(kFactorKey, Idefics3Geometry(writer.settings(ConfigPart::model)).factor);
  writer.set_count(kLongSideKey, read_long_side(writer.settings(ConfigPart::image)));
}

/// In other converters' files, only the name tells SmolVLM2 from its relatives.
void read_video(GgufReader& reader) {
  const auto names_smolvlm2 = [](const File& file) {
    return lower_case(file.metadata.get<std::string>("general.name", "")).find("smolvlm2") !=
           std::string::npos;
  };
  if (reader.has(kVideoFpsKey) || !(names_smolvlm2(reader.file) || names_smolvlm2(reader.pair.text))) return;
  reader.set(ConfigPart::video, "video_sampling.fps", 1);
  reader.set(ConfigPart::video, "size.longest_edge", read_long_side(reader.image_settings));
}

void write_video(GgufWriter& writer) {
  const std::optional<Idefics3Video> video = Idefics3Video::read(writer.folder);
  if (!video) return;
  writer.set(kVideoFpsKey, video->rule.fps.value_or(1));
  writer.set_count(kVideoMostFramesKey, video->rule.max_frames);
  writer.set_count(kVideoSideKey, video->long_side);
  writer.set_count(kVideoFilterKey, static_cast<int>(video->filter));
}

}  // namespace

std::vector<ModelLayout> gguf_layouts() {
  FileLayout projector = siglip_layout({"model.vision_model."});
  append(projector.keys,
         {{kFactorKey, KeyType::count, ConfigPart::model, "scale_factor", KeyUse::required},
          {"fovea.vision.splits_images", KeyType::flag, ConfigPart::image, "do_image_splitting"},
          {kVideoFpsKey, KeyType::exact_real, ConfigPart::video, "video_sampling.fps", KeyUse::only_read},
          {kVideoMostFramesKey, KeyType::count, ConfigPart::video, "video_sampling.max_frames",
           KeyUse::only_read},
          {kVideoSideKey, KeyType::count, ConfigPart::video, "size.longest_edge", KeyUse::only_read},
          {kVideoFilterKey, KeyType::count, ConfigPart::video, "resample", KeyUse::only_read}});
  projector.tensors.push_back(
      {{"model.connector."}, {{"mm.model.fc.weight", "modality_projection.proj.weight"}}});
  append(projector.readers, {read_tiles, read_video});
  append(projector.writers, {write_tiles, write_video});
  return {{.model_type = "idefics3",
           .architectures = {"llama"},
           .projector_type = "idefics3",
           .vision_config = tower_config,
           .nests_text_config = true,
           .stop_tokens = {"<end_of_utterance>", "<|end_of_text|>"},
           .text = decoder_layout({.prefixes = {"model.text_model."}, .query_and_key = Change::pair_rows}),
           .projector = std::move(projector),
           .output_tensor = "mm.model.fc.weight"}};
}

}  // namespace fovea::idefics3
