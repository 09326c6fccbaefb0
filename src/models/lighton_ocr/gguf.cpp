#include "models/gguf/pixtral_layout.h"
#include "models/gguf/shared_layouts.h"
#include "models/lighton_ocr/lighton_ocr.h"

namespace fovea::lighton_ocr {

std::vector<gguf::ModelLayout> gguf_layouts() {
  gguf::ModelLayout layout{.model_type = "lighton_ocr",
                           .architectures = {"qwen3"},
                           .projector_type = "lightonocr",
                           .text_config = decoder_config,
                           .vision_config = [](const Config& config) { return read_model(config).vision; },
                           .nests_text_config = true,
                           .text = gguf::decoder_layout({}),
                           .projector = gguf::pixtral_layout(),
                           .output_tensor = "mm.2.weight"};
  layout.projector.writers.push_back([](gguf::GgufWriter& writer) {
    gguf::write_pixtral_tower(writer, read_model(writer.settings(gguf::ConfigPart::model)));
  });
  return {layout};
}

}  // namespace fovea::lighton_ocr
