#include "fuzz/gguf_description.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/numbers.h"
#include "checkpoint/gguf/format.h"
#include "fuzz/target.h"
#include "models/gguf/writer.h"

namespace fovea::fuzz {
namespace {

using Description = nlohmann::json;
using gguf::ValueType;

constexpr std::uint64_t kAlignment = 32;
constexpr std::uint64_t kMostWeightBytes = 64 << 20;
constexpr std::uint64_t kMostFactorBytes = 4096;

Description describe(const gguf::PlannedFile& file) {
  Description description = {{"type", info_of(DataType::f16).gguf_number}};
  for (const auto& [key, value] : file.metadata.values())
    description["keys"][key] = std::visit([](const auto& held) { return Description(held); }, value);
  for (const gguf::OutputTensor& tensor : file.tensors) description["tensors"][tensor.name] = tensor.shape;
  return description;
}

ValueType type_of(const Description& value) {
  if (value.is_boolean()) return ValueType::boolean;
  if (value.is_number()) return value.is_number_float() ? ValueType::f64 : ValueType::i64;
  return value.is_array() ? ValueType::array : ValueType::string;
}

/// Unlike gguf::write, it checks nothing.
class HeaderWriter {
 public:
  void number(auto value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof(value)); }

  /// JSON holds only UTF-8, so U+FFFD stands for a byte that is none.
  void text(std::string value) {
    constexpr std::string_view kMark = "\uFFFD";
    for (std::size_t at = 0; (at = value.find(kMark, at)) != value.npos;)
      value.replace(at, kMark.size(), "\xE5");
    number(std::uint64_t{value.size()});
    bytes += value;
  }

  void typed_value(const Description& value) {
    number(type_of(value));
    if (!value.is_array()) return item(value, type_of(value));
    const ValueType type = value.empty() ? ValueType::i64 : type_of(value.front());
    number(type);
    number(std::uint64_t{value.size()});
    for (const Description& each : value) item(each, type);
  }

  std::string bytes{gguf::kMagic};

 private:
  void item(const Description& value, ValueType type) {
    if (type == ValueType::boolean) return number(value.get<bool>());
    if (type == ValueType::f64) return number(value.get<double>());
    if (type == ValueType::i64 && type_of(value) == type) return number(value.get<std::int64_t>());
    text(value.get_ref<const std::string&>());
  }
};

std::filesystem::path write_described(const Description& file, const std::string& name) {
  const auto& keys = file.at("keys").get_ref<const Description::object_t&>();
  const auto& tensors = file.at("tensors").get_ref<const Description::object_t&>();
  const auto* type =
      std::ranges::find_if(kTypes, [&](const TypeInfo& info) { return file.at("type") == info.gguf_number; });
  if (type == kTypes.end()) fail("the description has no known type");

  HeaderWriter header;
  header.number(std::uint32_t{3});
  header.number(std::uint64_t{tensors.size()});
  header.number(std::uint64_t{keys.size()});
  for (const auto& [key, value] : keys) {
    header.text(key);
    header.typed_value(value);
  }
  std::uint64_t offset = 0;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> factors;  // from and to
  for (const auto& [tensor, sides] : tensors) {
    Shape shape;
    for (const Description& side : sides) shape.push_back(side.get_ref<const std::uint64_t&>());
    const bool is_factors = tensor.starts_with("rope_");
    const bool is_whole_blocks = !shape.empty() && shape.back() % type->block_values == 0;
    const DataType stored = is_whole_blocks && !is_factors ? type->type : DataType::f32;
    header.text(tensor);
    header.number(static_cast<std::uint32_t>(shape.size()));
    for (auto side = shape.rbegin(); side != shape.rend(); ++side) header.number(*side);
    header.number(info_of(stored).gguf_number);
    header.number(offset);
    const std::uint64_t bytes = round_up(gguf::tensor_bytes(shape, stored, name, tensor), kAlignment);
    if (is_factors && offset < kMostWeightBytes && bytes <= kMostFactorBytes)
      factors.emplace_back(offset, offset + bytes);
    offset += bytes;
  }
  const std::filesystem::path path = scratch_file(name, header.bytes);
  const auto start = round_up<std::uint64_t>(header.bytes.size(), kAlignment);
  resize_file(path, start + std::min(offset, kMostWeightBytes));
  std::fstream weights(path, std::ios::binary | std::ios::in | std::ios::out);
  for (const auto& [from, to] : factors) {
    const std::vector<float> ones((to - from) / sizeof(float), 1);
    weights.seekp(static_cast<std::streamoff>(start + from));
    weights.write(reinterpret_cast<const char*>(ones.data()), static_cast<std::streamsize>(to - from));
  }
  return path;
}

}  // namespace

std::string describe_as_pair(const std::filesystem::path& folder) {
  Checkpoint checkpoint = Checkpoint::open_folder(folder, {});
  checkpoint.open_weights(folder, {});
  const gguf::PlannedPair pair =
      plan_pair(std::move(checkpoint), "tiny", gguf::FileType::parse("f16", "type"));
  Description description = {{"text", describe(pair.text)}};
  if (pair.projector) description["projector"] = describe(*pair.projector);
  return description.dump();
}

GgufPaths write_described_pair(std::string_view description) {
  try {
    const Description pair = Description::parse(description);
    GgufPaths paths = {.model = write_described(pair.at("text"), "text.gguf")};
    if (pair.contains("projector")) paths.projector = write_described(pair["projector"], "projector.gguf");
    return paths;
  } catch (const Description::exception&) {
    fail("this is no description of a pair");
  }
}

}  // namespace fovea::fuzz
