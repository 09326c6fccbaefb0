#include <fmt/format.h>

#include <optional>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/mapped_weights.h"
#include "checkpoint/safetensors_file.h"
#include "checkpoint/weight_files.h"

namespace fovea {
namespace {

std::optional<DataType> supported_type(std::string_view type) {
  if (type == "F32") return DataType::f32;
  if (type == "F16") return DataType::f16;
  if (type == "BF16") return DataType::bf16;
  return std::nullopt;
}

class Safetensors final : public MappedWeights<StoredTensor> {
 public:
  using MappedWeights::MappedWeights;

  // Any other type is refused only if the tensor is used.
  DataType type(const std::string& name) const override {
    return supported_type(find(name).type).value_or(DataType::f16);
  }

  TensorView get(const std::string& name, const Shape& expected) const override {
    const StoredTensor& tensor = find(name);
    const std::optional<DataType> type = supported_type(tensor.type);
    if (!type) {
      fail("{}: tensor {} has type {}; only F32, F16 and BF16 are supported", source_, name,
           printable(tensor.type));
    }
    if (tensor.shape != expected) {
      fail("{}: tensor {} has shape [{}], but the configuration implies [{}]", source_, name,
           fmt::join(tensor.shape, ", "), fmt::join(expected, ", "));
    }
    return view_as(name, *type, expected);
  }
};

StoredTensors read_shards(const std::filesystem::path& folder, const FileStore& files) {
  StoredTensors tensors;
  for (const auto& [shard, names] : read_shard_index(folder)) {
    const std::filesystem::path path = folder / shard;
    if (!files.has(path))
      fail("{} is missing, though {} lists it; download it again", path.string(), kShardIndexFile);
    StoredTensors stored = read_safetensors_file(files.open(path));
    for (const std::string& name : names) {
      if (!stored.contains(name)) {
        fail("{} lacks tensor {}, which {} places there", path.string(), printable(name), kShardIndexFile);
      }
      tensors.insert(stored.extract(name));
    }
  }
  return tensors;
}

StoredTensors read_folder(const std::filesystem::path& folder, const FileStore& files) {
  if (files.has(folder / kWeightsFile)) return read_safetensors_file(files.open(folder / kWeightsFile));
  if (is_file(folder / kShardIndexFile)) return read_shards(folder, files);
  fail_without_weights(folder.string(), file_names(folder));
}

}  // namespace

std::unique_ptr<Weights> open_safetensors(const std::filesystem::path& folder, const FileStore& files) {
  return std::make_unique<Safetensors>(folder.string(), read_folder(folder, files));
}

}  // namespace fovea
