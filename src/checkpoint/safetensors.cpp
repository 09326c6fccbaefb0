#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/config.h"
#include "checkpoint/stored_tensors.h"
#include "checkpoint/weight_files.h"

namespace fovea {
namespace {

constexpr std::size_t kLengthBytes = 8;
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;  // the format's own limit

std::string_view header_text(const StoredFile& file) {
  if (file.size <= kLengthBytes) fail_cut_off(file, kLengthBytes + 1);
  const std::string_view contents = file.start(kLengthBytes + 1);
  std::uint64_t length = 0;
  std::memcpy(&length, contents.data(), kLengthBytes);
  if (length > kMaxHeaderBytes || contents[kLengthBytes] != '{') {
    fail("{} is not a safetensors file: it does not start with a header", file.name);
  }
  if (kLengthBytes + length > file.size) fail_cut_off(file, kLengthBytes + length);
  return file.start(kLengthBytes + length).substr(kLengthBytes, length);
}

/// Unknown for types that are packed below a byte or newer than this list. Nothing reads those.
std::optional<std::uint64_t> bytes_per_element(std::string_view type) {
  if (type == "F64" || type == "I64" || type == "U64" || type == "C64") return 8;
  if (type == "F32" || type == "I32" || type == "U32") return 4;
  if (type == "F16" || type == "BF16" || type == "I16" || type == "U16") return 2;
  if (type == "I8" || type == "U8" || type == "BOOL" || type.starts_with("F8_")) return 1;
  return std::nullopt;
}

std::optional<DataType> supported_type(std::string_view type) {
  if (type == "F32") return DataType::f32;
  if (type == "F16") return DataType::f16;
  if (type == "BF16") return DataType::bf16;
  return std::nullopt;
}

StoredTensor read_entry(const Config& entry) {
  const auto offsets = entry.get<std::vector<std::int64_t>>("data_offsets");
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0]) {
    entry.reject("data_offsets", "must be a start and an end, in that order");
  }
  const auto type = entry.get<std::string>("dtype");
  StoredTensor tensor{.type = supported_type(type),
                      .type_name = type,
                      .shape = entry.get<Shape>("shape"),
                      .begin = static_cast<std::uint64_t>(offsets[0]),
                      .end = static_cast<std::uint64_t>(offsets[1])};
  const std::optional<std::uint64_t> element = bytes_per_element(type);
  std::uint64_t bytes = element.value_or(1);
  for (const std::int64_t side : tensor.shape) {
    if (side < 0) entry.reject("shape", "has a negative side");
    if (__builtin_mul_overflow(bytes, side, &bytes)) entry.reject("shape", "is too large");
  }
  if (const std::uint64_t span = tensor.end - tensor.begin; element && bytes != span)
    entry.reject("data_offsets", fmt::format("span {} bytes, but the shape and type need {}", span, bytes));
  return tensor;
}

StoredTensors read_safetensors_file(const StoredFile& file) {
  const std::string_view text = header_text(file);
  const Config header = Config::from_json(text, "the header of " + file.name);
  StoredTensors tensors;
  for (const std::string& name : header.keys()) {
    if (name != "__metadata__") tensors[name] = read_entry(header.section(name));
  }
  locate_tensors(tensors, file, kLengthBytes + text.size(), WeightsFormat::safetensors);
  return tensors;
}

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

}  // namespace

StoredTensors read_safetensors(const std::filesystem::path& folder, const FileStore& files) {
  if (files.has(folder / kWeightsFile)) return read_safetensors_file(files.open(folder / kWeightsFile));
  if (is_file(folder / kShardIndexFile)) return read_shards(folder, files);
  fail_without_weights(folder.string(), file_names(folder));
}

std::unique_ptr<Weights> open_safetensors_file(const std::filesystem::path& file) {
  return make_weights(file.string(), read_safetensors_file(FileStore().open(file)),
                      WeightsFormat::safetensors);
}

std::unique_ptr<Weights> open_safetensors(const std::filesystem::path& folder, const FileStore& files) {
  return make_weights(folder.string(), read_safetensors(folder, files), WeightsFormat::safetensors);
}

}  // namespace fovea
