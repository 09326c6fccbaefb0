#include "models/gguf/shared_layouts.h"
#include "models/phi4mm/phi4mm.h"

namespace fovea::phi4mm {

using namespace gguf;

// The projector's layout is fovea's own. Files that exist must stay readable: see docs/gguf.md.
std::vector<ModelLayout> gguf_layouts() {
  // The adapter acts only on requests with an image, so it goes with the projector.
  const std::vector<TensorName> adapter{
      {"blk.#.attn_qkv.weight.lora_a", "#.self_attn.qkv_proj.lora_A.vision.weight"},
      {"blk.#.attn_qkv.weight.lora_b", "#.self_attn.qkv_proj.lora_B.vision.weight"},
      {"blk.#.attn_output.weight.lora_a", "#.self_attn.o_proj.lora_A.vision.weight"},
      {"blk.#.attn_output.weight.lora_b", "#.self_attn.o_proj.lora_B.vision.weight"},
      {"blk.#.ffn_up.weight.lora_a", "#.mlp.gate_up_proj.lora_A.vision.weight"},
      {"blk.#.ffn_up.weight.lora_b", "#.mlp.gate_up_proj.lora_B.vision.weight"},
      {"blk.#.ffn_down.weight.lora_a", "#.mlp.down_proj.lora_A.vision.weight"},
      {"blk.#.ffn_down.weight.lora_b", "#.mlp.down_proj.lora_B.vision.weight"}};
  constexpr KeyUse kRequired = KeyUse::required;
  return {
      {.model_type = "phi4mm",
       .architectures = {"phi3"},
       .projector_type = "fovea_phi4mm",
       .implied_config = R"({"img_processor": {"layer_idx": -1}})",  // later layers are not stored
       .text = phi3_layout(true),
       .projector =
           {.keys = {{"fovea.vision.max_tiles", KeyType::count, ConfigPart::image, "dynamic_hd", kRequired},
                     {"fovea.lora.rank", KeyType::count, ConfigPart::model, "vision_lora.r", kRequired},
                     {"fovea.lora.alpha", KeyType::exact_real, ConfigPart::model, "vision_lora.lora_alpha",
                      kRequired}},
            .tensors = {{{"model.embed_tokens_extend.image_embed.img_processor."}, clip_tensors()},
                        {{"model.embed_tokens_extend.image_embed."}, hd_projector_tensors()},
                        {{"model.layers."}, adapter}}},
       .output_tensor = "mm.2.weight"}};
}

}  // namespace fovea::phi4mm
