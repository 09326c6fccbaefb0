// An input is a whole file; or a JSON header, a zero byte and the tensors' bytes; or an index of shards.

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

void run_safetensors(std::string_view input) {
  read_all_tensors(*open_safetensors(folder_for(input)));
}

Strings safetensors_seeds() {
  return {joined_halves(kSeedHeader, kSeedValues), safetensors_file(kSeedHeader, kSeedValues),
          joined_halves(R"({"a":{"dtype":"F16","shape":[4],"data_offsets":[0,8]}})", "12345678"),
          R"({"metadata":{"total_size":24},"weight_map":{"a":"1.safetensors","b":"1.safetensors"}})"};
}

}  // namespace

const Target kSafetensors = {"safetensors", run_safetensors, safetensors_seeds,
                             "F64 I64 U64 C64 I32 U32 I16 U16 I8 U8 BOOL F8_E4M3 F4 .safetensors"};

}  // namespace fovea::fuzz
