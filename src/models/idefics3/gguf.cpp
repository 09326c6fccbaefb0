#include "models/gguf/shared_layouts.h"
#include "models/idefics3/idefics3.h"

namespace fovea::idefics3 {
namespace {

using namespace gguf;

constexpr char kFactorKey[] = "clip.vision.projector.scale_factor";
constexpr char kLongSideKey[] = "clip.vision.preproc_image_size";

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

}  // namespace

std::vector<ModelLayout> gguf_layouts() {
  FileLayout projector = siglip_layout({"model.vision_model."});
  append(projector.keys,
         {{kFactorKey, KeyType::count, ConfigPart::model, "scale_factor", KeyUse::required},
          {"fovea.vision.splits_images", KeyType::flag, ConfigPart::image, "do_image_splitting"}});
  projector.tensors.push_back(
      {{"model.connector."}, {{"mm.model.fc.weight", "modality_projection.proj.weight"}}});
  projector.readers.push_back(read_tiles);
  projector.writers.push_back(write_tiles);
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
