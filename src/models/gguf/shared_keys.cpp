#include <algorithm>

#include "models/gguf/shared_layouts.h"

namespace fovea::gguf {
namespace {

constexpr char kSectionsKey[] = "@.rope.dimension_sections";
constexpr char kMtpLayersKey[] = "@.nextn_predict_layers";
constexpr char kFewestPixelsKey[] = "fovea.vision.min_pixels";
constexpr char kMostPixelsKey[] = "fovea.vision.max_pixels";

}  // namespace

void read_mrope_sections(GgufReader& reader) {
  auto sections = reader.get<std::vector<int>>(kSectionsKey);
  sections.resize(3);  // llama.cpp has a fourth axis
  reader.set(ConfigPart::text, "rope_scaling.mrope_section", sections);
}

void write_mrope_sections(const GgufWriter& writer, std::vector<int> sections) {
  sections.push_back(0);
  writer.set(kSectionsKey, std::move(sections));
}

int read_mtp_layers(const GgufReader& reader) {
  const int blocks = reader.size("@.block_count");
  const int mtp_layers = reader.get<int>(kMtpLayersKey, 0);
  if (mtp_layers < 0 || mtp_layers >= std::min(blocks, 16))
    reader.reject(kMtpLayersKey, "must be less than block_count and than 16");
  reader.set(ConfigPart::text, "num_hidden_layers", blocks - mtp_layers);
  if (mtp_layers > 0 && !reader.file.tensors->has("blk.0.attn_norm.weight"))
    reader.reject(kMtpLayersKey,
                  "is set, and the other layers are missing: this is a draft file, not a model");
  return mtp_layers;
}

void write_mtp_layers(const GgufWriter& writer) {
  if (writer.decoder.mtp) writer.set_count(kMtpLayersKey, 1);
}

void add_area_keys(FileLayout& projector) {
  using enum KeyType;
  append(projector.keys,
         {{kMergeSizeKey, count, ConfigPart::vision, "spatial_merge_size"},
          {"clip.vision.image_min_pixels", count, ConfigPart::image, "min_pixels", KeyUse::only_read},
          {"clip.vision.image_max_pixels", count, ConfigPart::image, "max_pixels", KeyUse::only_read},
          {kFewestPixelsKey, exact_real, ConfigPart::image, "min_pixels"},
          {kMostPixelsKey, exact_real, ConfigPart::image, "max_pixels"}});
}

void write_area_keys(const GgufWriter& writer, int merge, AreaLimits limits) {
  writer.set_count(kMergeSizeKey, merge);
  writer.set(kFewestPixelsKey, limits.fewest_pixels);
  writer.set(kMostPixelsKey, limits.most_pixels);
}

}  // namespace fovea::gguf
