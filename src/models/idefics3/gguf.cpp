#include "models/gguf/shared_layouts.h"
#include "models/idefics3/idefics3.h"

namespace fovea::idefics3 {
namespace {

using namespace gguf;

constexpr char kFactorKey[] = "clip.vision.projector.scale_factor";
constexpr char kLongSideKey[] = "clip.vision.preproc_image_size";

void read_tiles(Reading& reading) {
  const int tile = reading.size("clip.vision.image_size");
  reading.set(Place::image, "max_image_size.longest_edge", tile);
  reading.set(Place::image, "size.longest_edge", reading.size(kLongSideKey, 4 * tile));
  // llama.cpp's converter writes this for a configuration that leaves the model's own 1e-6 unsaid.
  const auto epsilon = reading.get<double>("clip.vision.attention.layer_norm_epsilon", 0);
  if (!reading.is_by_fovea() && static_cast<float>(epsilon) == 1e-5F)
    reading.set(Place::vision, "layer_norm_eps", nullptr);
}

void write_tiles(Writing& writing) {
  writing.set_count(kFactorKey, Geometry(writing.settings(Place::model)).factor);
  writing.set_count(kLongSideKey, read_long_side(writing.settings(Place::image)));
}

}  // namespace

std::vector<ModelLayout> gguf_layouts() {
  FileLayout projector = siglip_layout({"model.vision_model."});
  append(projector.keys, {{kFactorKey, KeyType::count, Place::model, "scale_factor", KeyUse::required},
                          {"fovea.vision.splits_images", KeyType::flag, Place::image, "do_image_splitting"}});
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
