// An input is a described PEFT folder, or a GGUF adapter that is described as a pair's text file. The tiny
// SmolVLM is loaded with it.

#include <fmt/core.h>

#include "fovea/model.h"
#include "fuzz/folder_description.h"
#include "fuzz/gguf_description.h"
#include "fuzz/target.h"

namespace fovea::fuzz {
namespace {

void run_adapter(std::string_view input) {
  const std::filesystem::path source =
      input.find("adapter_config.json") == input.npos
          ? write_described_pair(input).model
          : write_described_folder(
                input, {"adapter_config.json", "adapter_model.safetensors", "chat_template.jinja"});
  ModelOptions options = {.threads = 1, .context = 512, .device = "cpu", .image_limits = {.max_tokens = 64}};
  options.adapters = {{source}};
  require(Model::load(tiny_models() / "smolvlm", options).info().adapters.size() == 1,
          "the adapter is loaded");
}

std::string peft_folder(std::string_view settings, std::string_view tensors) {
  return fmt::format(R"({{"adapter_config.json":{{"peft_type":"LORA","r":2,"lora_alpha":4,{}}},
                         "adapter_model.safetensors":{{{}}}}})",
                     settings, tensors);
}

Strings adapter_seeds() {
  return {
      peft_folder(R"("use_rslora":true,"alpha_pattern":{"(v|k)_proj":1.5},"init_lora_weights":"gaussian")",
                  R"(
            "base_model.model.model.text_model.layers.0.self_attn.v_proj.lora_A.weight":["F32",2,256],
            "base_model.model.model.text_model.layers.0.self_attn.v_proj.lora_B.weight":["BF16",128,2],
            "model.connector.modality_projection.proj.lora_A.weight":["F16",1,512],
            "model.connector.modality_projection.proj.lora_B.weight":["F32",256,1],
            "model.text_model.embed_tokens.lora_embedding_A":["F32",2,331],
            "model.text_model.embed_tokens.lora_embedding_B":["F32",256,2])"),
      peft_folder(R"("use_dora":true,"lora_bias":false,"target_parameters":null)", R"(
            "model.text_model.layers.1.mlp.down_proj.lora_A.weight":["F32",2,384],
            "model.text_model.layers.1.mlp.down_proj.lora_B.weight":["F32",256,2],
            "model.text_model.layers.1.mlp.down_proj.lora_magnitude_vector":["F32",256],
            "lm_head.weight":["BF16",331,256])"),
      R"({"text":{"type":1,"keys":{"general.architecture":"llama","general.type":"adapter","adapter.type":"lora",
              "adapter.lora.alpha":4.0},"tensors":{"blk.0.attn_q.weight.lora_a":[2,256],"blk.0.attn_q.weight.lora_b":[256,2],
              "token_embd.weight.lora_a":[331,2],"token_embd.weight.lora_b":[256,2]}}})"};
}

}  // namespace

const Target kAdapter = {"adapter", run_adapter, adapter_seeds,
                         R"(chat_template.jinja layer_replication use_qalora
  pissa .base_layer .bias .experts vision_model q_proj up_proj output.weight adapter.alora.invocation_tokens)"};

}  // namespace fovea::fuzz
