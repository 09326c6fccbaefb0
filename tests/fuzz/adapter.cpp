// An input is a described PEFT folder, or {"text": FILE} for a described GGUF adapter. A tiny model loads it.

#include <fmt/format.h>

#include "checkpoint/weight_files.h"
#include "checkpoint/weights.h"
#include "fovea/model.h"
#include "fuzz/folder_description.h"
#include "fuzz/gguf_description.h"
#include "fuzz/target.h"
#include "support/helpers.h"

namespace fovea::fuzz {
namespace {

void run_adapter(std::string_view input) {
  const std::filesystem::path path = input.find(kAdapterFile) != input.npos
                                         ? write_described_folder(input, {kAdapterFile, kAdapterWeightsFile})
                                         : write_described_pair(input).model;
  Model::load(tiny_models() / "smolvlm", {.threads = 1, .adapters = {{path}}});
}

std::string describe_adapter(const std::string& name) {
  const std::string folder = "adapters/smolvlm/" + name + "/";
  const auto weights = open_safetensors_file(test::data_path(folder + kAdapterWeightsFile));
  Strings tensors;
  for (const std::string& tensor : weights->names())
    tensors.push_back(fmt::format(R"("{}":["F16",{}])", tensor, fmt::join(weights->shape(tensor), ",")));
  return fmt::format(R"({{"{}":{},"{}":{{{}}}}})", kAdapterFile, test_data(folder + kAdapterFile),
                     kAdapterWeightsFile, fmt::join(tensors, ","));
}

Strings adapter_seeds() {
  return {describe_adapter("both"), describe_adapter("decoder"), describe_adapter("dora"),
          describe_adapter("saved"),
          R"({"text":{"type":1,"keys":{"general.architecture":"llama","general.type":"adapter",
              "adapter.type":"lora","adapter.lora.alpha":3.0},
              "tensors":{"blk.0.attn_q.weight.lora_a":[2,256],"blk.0.attn_q.weight.lora_b":[256,2],
              "token_embd.weight.lora_a":[331,2],"token_embd.weight.lora_b":[256,2]}}})"};
}

}  // namespace

const Target kAdapter = {"adapter", run_adapter, adapter_seeds,
                         ".bias .base_layer.weight .experts output.weight adapter.alora.invocation_tokens"};

}  // namespace fovea::fuzz
