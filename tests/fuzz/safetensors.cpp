// An input is a whole file; or a JSON header, a zero byte and the tensors' bytes; or an index of shards; or a
// described folder of FP8 tensors.

#include "checkpoint/fp8_weights.h"
#include "checkpoint/stacked_experts.h"
#include "checkpoint/weight_files.h"
#include "fuzz/folder_description.h"
#include "fuzz/target.h"
#include "fuzz/tensors.h"

namespace fovea::fuzz {
namespace {

constexpr std::string_view kSeedHeader = R"({"__metadata__":{"format":"pt"},
  "a":{"dtype":"F32","shape":[2,2],"data_offsets":[0,16]},
  "b":{"dtype":"BF16","shape":[1,2,2],"data_offsets":[16,24]},
  "c":{"dtype":"F16","shape":[],"data_offsets":[24,26]},
  "empty":{"dtype":"F32","shape":[3,0],"data_offsets":[26,26]}})";
constexpr std::string_view kSeedValues = "abcdefghijklmnopqrstuvwxyz";

std::filesystem::path folder_for(std::string_view input) {
  if (input.find("weight_map") != input.npos) {
    static const auto shard =
        scratch_file("shards/1.safetensors", safetensors_file(kSeedHeader, kSeedValues));
    return scratch_file(std::string("shards/").append(kShardIndexFile), input).parent_path();
  }
  const auto [header, values] = Halves(input);
  const std::string file = input.starts_with('{') ? safetensors_file(header, values) : std::string(input);
  return scratch_file(kWeightsFile, file).parent_path();
}

void read_fp8_folder(std::string_view description) {
  const std::filesystem::path folder = write_described_folder(description, {"config.json", kWeightsFile});
  const std::optional<Fp8Format> format = read_fp8_format(Config::from_file(folder / "config.json"));
  const auto weights = with_stacked_experts(open_fp8_safetensors(folder, format.value_or(Fp8Format{})));
  for (const std::string& name : weights->names()) weights->get(name, weights->shape(name)).to_floats();
}

void run_safetensors(std::string_view input) {
  if (input.find("config.json") != input.npos) return read_fp8_folder(input);
  read_all_tensors(*open_safetensors(folder_for(input)));
}

Strings safetensors_seeds() {
  return {
      joined_halves(kSeedHeader, kSeedValues),
      safetensors_file(kSeedHeader, kSeedValues),
      joined_halves(R"({"a":{"dtype":"F16","shape":[4],"data_offsets":[0,8]}})", "12345678"),
      R"({"metadata":{"total_size":24},"weight_map":{"a":"1.safetensors","b":"1.safetensors"}})",
      R"({"config.json":{"quantization_config":{"quant_method":"fp8","fmt":"e4m3","weight_block_size":[2,4]}},
              "model.safetensors":{"a":["F8_E4M3",5,9],"a_scale_inv":["F32",3,3],"a.activation_scale":["F32"],
              "b":["F8_E4M3",2,4,4],"b_scale_inv":["BF16",2,2,1],"norm":["F16",4]}})",
      R"({"config.json":{"text_config":{"quantization_config":{"quant_method":"compressed-tensors",
              "format":"float-quantized","config_groups":{"g":{"weights":{"type":"float","num_bits":8,
              "strategy":"channel","block_structure":null}}}}}},
              "model.safetensors":{"a":["F8_E4M3",3,2],"a_scale":["F16",3,1],
              "l.experts.0.up_proj.weight":["F8_E4M3",2,4],"l.experts.0.up_proj.weight_scale":["F32"],
              "l.experts.1.up_proj.weight":["F8_E4M3",2,4],"l.experts.1.up_proj.weight_scale":["F32",2],
              "m.experts.gate_up_proj":["F8_E4M3",2,4,6],"m.experts.gate_up_proj_scale":["F32",2],
              "m.experts.down_proj":["F8_E4M3",2,3,4],"m.experts.down_proj_scale":["F32",2,1,4]}})"};
}

}  // namespace

const Target kSafetensors = {"safetensors", run_safetensors, safetensors_seeds,
                             "F64 I64 U64 C64 I32 U32 I16 U16 I8 U8 BOOL F8_E4M3 F4 .safetensors"};

}  // namespace fovea::fuzz
