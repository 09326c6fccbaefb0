#include "checkpoint/rewritten_weights.h"
#include "models/glm_ocr/glm_ocr.h"

namespace fovea::glm_ocr {
namespace {

Network load_decoder_alone(const ModelFolder& folder, const WeightLoader& weights) {
  return {.decoder = load_glm(folder.config("config.json"), weights)};
}

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  Network network = load_decoder_alone(folder, weights);
  network.encoder = load_encoder(folder, weights.for_images(), network.decoder.width());
  return network;
}

constexpr std::string_view kModelTypes[] = {"glm_ocr"};
constexpr std::string_view kUnusedTensors[] = {".shared_head.head."};

}  // namespace

const Family kFamily{.name = "GLM-OCR",
                     .model_types = kModelTypes,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .builtin_templates = builtin_templates,
                     .unused_tensors = kUnusedTensors,
                     .ocr_conventions = ocr_conventions,
                     .tensor_rewrites = rope_rewrites};

const Family kDecoderFamily{.name = "GLM-OCR without its projector",
                            .load_format = load_text_format,
                            .load_network = load_decoder_alone,
                            .gguf_layouts = gguf_layouts,
                            .unused_tensors = kUnusedTensors};

}  // namespace fovea::glm_ocr
