#include "models/gguf/shared_layouts.h"
#include "models/phi3_v/phi3_v.h"

namespace fovea::phi3_v {

using namespace gguf;

// The projector's layout is fovea's own. Files that exist must stay readable: see docs/gguf.md.
std::vector<ModelLayout> gguf_layouts() {
  FileLayout text = phi3_layout(false);
  text.tensors.front().names.push_back({"token_embd.weight", "vision_embed_tokens.wte.weight"});
  return {
      {.model_type = "phi3_v",
       .architectures = {"phi3"},
       .projector_type = "fovea_phi3v",
       .implied_config = R"({"img_processor": {"layer_idx": -1}})",  // later layers are not stored
       .text = std::move(text),
       .projector = {.keys = {{"clip.vision.image_mean", KeyType::reals, ConfigPart::image, "image_mean"},
                              {"clip.vision.image_std", KeyType::reals, ConfigPart::image, "image_std"},
                              {"fovea.vision.max_tiles", KeyType::count, ConfigPart::image, "num_crops",
                               KeyUse::required}},
                     .tensors = {{{"model.vision_embed_tokens.img_processor.vision_model."}, clip_tensors()},
                                 {{"model.vision_embed_tokens."}, hd_projector_tensors()}}},
       .output_tensor = "mm.2.weight"}};
}

std::vector<ModelLayout> text_gguf_layouts() {
  return {{.model_type = "phi3",
           .architectures = {"phi3"},
           .stop_tokens = {"<|endoftext|>", "<|im_end|>"},
           .text = phi3_layout(false)}};
}

}  // namespace fovea::phi3_v
