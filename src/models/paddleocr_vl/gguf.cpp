#include <algorithm>
#include <cmath>

#include "models/gguf/shared_layouts.h"
#include "models/paddleocr_vl/paddleocr_vl.h"

namespace fovea::paddleocr_vl {
namespace {

using namespace gguf;

void read_decoder(GgufReader& reader) {
  read_mrope_sections(reader);
  // The template opens a prompt with another token than the vocabulary's start token.
  if (!reader.is_by_fovea()) reader.vocabulary.add_bos_token = false;
}

void write_decoder(GgufWriter& writer) {
  write_mrope_sections(writer, read_sections(writer.settings(ConfigPart::text)));
}

/// `clip.vision.image_size` is the side of the largest square picture, not of the position table.
void read_projector(GgufReader& reader) {
  const double side = std::floor(std::sqrt(reader.dimension("v.position_embd.weight", 0)));
  const double pixels = side * reader.size("clip.vision.patch_size");
  reader.set(ConfigPart::vision, "image_size", static_cast<int>(std::min<double>(pixels, 1 << 24)));
}

void write_projector(GgufWriter& writer) {
  const AreaLimits limits = read_pixel_limits(writer.settings(ConfigPart::image));
  write_area_keys(writer, read_merge_size(writer.settings(ConfigPart::vision)), limits);
  const auto whole = [](double pixels) { return static_cast<int>(std::min<double>(pixels, 1 << 26)); };
  writer.set_count("clip.vision.image_min_pixels", whole(limits.fewest_pixels));
  writer.set_count("clip.vision.image_max_pixels", whole(limits.most_pixels));
  writer.set_count("clip.vision.image_size", static_cast<int>(std::sqrt(whole(limits.most_pixels))));
}

}  // namespace

std::vector<ModelLayout> gguf_layouts() {
  ModelLayout layout{.model_type = "paddleocr_vl",
                     .architectures = {"paddleocr"},
                     .projector_type = "paddleocr",
                     .without_projector = &kDecoderFamily,
                     .text_config = decoder_config,
                     .vision_config = tower_config,
                     .nests_text_config = true,
                     .text = decoder_layout({}),
                     .projector = siglip_layout({"visual.vision_model.", "model.visual.vision_model."}),
                     .output_tensor = "mm.2.weight"};
  layout.text.readers.push_back(read_decoder);
  layout.text.writers.push_back(write_decoder);
  add_area_keys(layout.projector);
  layout.projector.tensors.push_back(
      {{"mlp_AR.", "model.projector."}, {{"mm.input_norm.*", "pre_norm.*"}, {"mm.#.*", "linear_#.*"}}});
  layout.projector.readers.push_back(read_projector);
  layout.projector.writers.push_back(write_projector);
  return {layout};
}

}  // namespace fovea::paddleocr_vl
