#include <string_view>

#include "api/c/bridge.h"
#include "fovea/io.h"

namespace fovea::c {
namespace {

void read_split(const fovea_model_options& given, ModelOptions& options) {
  const auto layers = [](int count) {
    return count == 0 ? std::nullopt : std::optional(count == -1 ? kAllLayers : count);
  };
  options.gpu_layers = layers(given.gpu_layers);
  options.cpu_moe_layers = layers(given.cpu_moe_layers);
  const std::string_view mode = given.split_mode != nullptr ? given.split_mode : "layer";
  if (mode != "layer" && mode != "none") fail("split_mode is layer or none, not '{}'", mode);
  options.split_mode = mode == "none" ? SplitMode::none : SplitMode::layer;
  options.main_gpu = given.main_gpu;
  if (given.tensor_split_count < 0) fail("tensor_split cannot have {} values", given.tensor_split_count);
  const auto proportions = required(given.tensor_split, given.tensor_split_count, "tensor_split");
  options.tensor_split.assign(proportions.begin(), proportions.end());
}

ModelOptions model_options_of(const fovea_model_options& given, const fovea_stop* stop) {
  ModelOptions options{.threads = given.threads, .context = given.context};
  options.download.stop = token_of(stop);
  if (given.device != nullptr) options.device = given.device;
  if (given.projector != nullptr) options.projector = given.projector;
  if (given.quantize != nullptr) options.quantize = given.quantize;
  if (given.video_max_frames != 0) options.video_limits.max_frames = given.video_max_frames;
  if (given.video_max_tokens != 0) options.video_limits.max_tokens = given.video_max_tokens;
  const std::string_view precision = given.precision != nullptr ? given.precision : "exact";
  if (precision != "exact" && precision != "fast") fail("precision is exact or fast, not '{}'", precision);
  options.precision = precision == "fast" ? Precision::fast : Precision::exact;
  read_split(given, options);
  for (const char* source : required(given.adapters, given.adapter_count, "adapters")) {
    const float scale = given.adapter_scales != nullptr ? given.adapter_scales[options.adapters.size()] : 1;
    options.adapters.push_back({required(source, "an adapter"), scale});
  }
  return options;
}

}  // namespace
}  // namespace fovea::c

using namespace fovea::c;

const char* fovea_version() {
  return FOVEA_VERSION;
}

fovea_status fovea_model_load(const char* name, const fovea_model_options* options, const fovea_stop* stop,
                              fovea_model** model) {
  return produce(model, [&] {
    const fovea::Model loaded =
        fovea::Model::load(required(name, "name"), model_options_of(options_or_defaults(options), stop));
    const fovea::ModelInfo& info = loaded.info();
    return new fovea_model{loaded,
                           {info.family.c_str(), info.context, info.vocabulary_size, info.embedding_width,
                            info.image_row_width, info.reads_images, info.reads_video}};
  });
}

const fovea_model_info* fovea_model_get_info(const fovea_model* model) {
  return model != nullptr ? &model->info : nullptr;
}

void fovea_model_free(fovea_model* model) {
  delete model;
}

fovea_status fovea_image_load(const char* file_or_url, const fovea_stop* stop, fovea_image** image) {
  return produce(image, [&] {
    return new fovea_image{fovea::load_image(required(file_or_url, "file_or_url"), token_of(stop))};
  });
}

fovea_status fovea_image_from_bytes(const void* bytes, size_t size, fovea_image** image) {
  return produce(image, [&] {
    const auto contents = required(static_cast<const char*>(bytes), size, "bytes");
    return new fovea_image{fovea::Image::from_bytes({contents.begin(), contents.end()})};
  });
}

fovea_status fovea_image_from_pixels(const uint8_t* rgb, int width, int height, fovea_image** image) {
  return produce(image, [&] {
    if (width < 1 || height < 1) fovea::fail("an image cannot be {}x{} pixels", width, height);
    const auto pixels = required(rgb, std::size_t{3} * width * height, "rgb");
    return new fovea_image{fovea::Image::from_pixels({{width, height}, {pixels.begin(), pixels.end()}})};
  });
}

void fovea_image_free(fovea_image* image) {
  delete image;
}
