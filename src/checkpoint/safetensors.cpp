#include <fmt/format.h>

#include <optional>

#include "base/error.h"
#include "checkpoint/files.h"
#include "checkpoint/safetensors_file.h"
#include "checkpoint/weight_files.h"
#include "checkpoint/weights.h"

namespace fovea {
namespace {

std::optional<DataType> supported_type(std::string_view type) {
  if (type == "F32") return DataType::f32;
  if (type == "F16") return DataType::f16;
  if (type == "BF16") return DataType::bf16;
  return std::nullopt;
}

class Safetensors final : public Weights {
 public:
  Safetensors(std::string folder, StoredTensors tensors)
      : folder_(std::move(folder)), tensors_(std::move(tensors)) {}

  bool has(const std::string& name) const override { return tensors_.contains(name); }

  std::vector<std::string> names() const override {
    std::vector<std::string> all;
    for (const auto& [name, tensor] : tensors_) all.push_back(name);
    return all;
  }

  Shape shape(const std::string& name) const override { return find(name).shape; }

  // Any other type is refused only if the tensor is used.
  DataType type(const std::string& name) const override {
    return supported_type(find(name).type).value_or(DataType::f16);
  }

  TensorView get(const std::string& name, const Shape& expected) const override {
    const StoredTensor& tensor = find(name);
    const std::optional<DataType> type = supported_type(tensor.type);
    if (!type) {
      fail("{}: tensor {} has type {}; only F32, F16 and BF16 are supported", folder_, name,
           printable(tensor.type));
    }
    if (tensor.shape != expected) {
      fail("{}: tensor {} has shape [{}], but the configuration implies [{}]", folder_, name,
           fmt::join(tensor.shape, ", "), fmt::join(expected, ", "));
    }
    TensorView view{.data = tensor.data, .type = *type, .rows = 1, .columns = 1, .file = tensor.file};
    for (std::size_t axis = 0; axis < expected.size(); ++axis) {
      int& side = axis == 0 && expected.size() > 1 ? view.rows : view.columns;
      if (__builtin_mul_overflow(side, expected[axis], &side))
        fail("{}: tensor {} is too large", folder_, name);
    }
    view.row_bytes = stored_bytes(*type, view.columns);
    return view;
  }

 private:
  const StoredTensor& find(const std::string& name) const {
    const auto entry = tensors_.find(name);
    if (entry == tensors_.end()) fail("{}: tensor {} is missing", folder_, name);
    return entry->second;
  }

  std::string folder_;
  StoredTensors tensors_;
};

StoredTensors read_shards(const std::filesystem::path& folder) {
  StoredTensors tensors;
  for (const auto& [shard, names] : read_shard_index(folder)) {
    const std::filesystem::path path = folder / shard;
    if (!is_file(path))
      fail("{} is missing, though {} lists it; download it again", path.string(), kShardIndexFile);
    StoredTensors stored = read_safetensors_file(path);
    for (const std::string& name : names) {
      if (!stored.contains(name)) {
        fail("{} lacks tensor {}, which {} places there", path.string(), printable(name), kShardIndexFile);
      }
      tensors.insert(stored.extract(name));
    }
  }
  return tensors;
}

StoredTensors read_folder(const std::filesystem::path& folder) {
  if (is_file(folder / kWeightsFile)) return read_safetensors_file(folder / kWeightsFile);
  if (is_file(folder / kShardIndexFile)) return read_shards(folder);
  fail_without_weights(folder.string(), file_names(folder));
}

}  // namespace

std::unique_ptr<Weights> open_safetensors(const std::filesystem::path& folder) {
  return std::make_unique<Safetensors>(folder.string(), read_folder(folder));
}

}  // namespace fovea
