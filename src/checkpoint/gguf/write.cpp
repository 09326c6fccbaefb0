#include <algorithm>
#include <set>

#include "base/error_context.h"
#include "base/numbers.h"
#include "checkpoint/gguf/format.h"
#include "quant/block_encoding.h"

namespace fovea::gguf {
namespace {

constexpr std::uint32_t kVersion = 3;
constexpr std::size_t kMaxTensorNameBytes = 63;  // ggml refuses longer ones

void pad_to(OutputFile& file, std::uint64_t multiple) {
  file.append(std::string(round_up(file.size(), multiple) - file.size(), '\0'));
}

template <typename T>
constexpr ValueType value_type_of() {
  if (std::is_same_v<T, bool>) return ValueType::boolean;
  if (std::is_same_v<T, std::uint32_t>) return ValueType::u32;
  if (std::is_same_v<T, std::int32_t>) return ValueType::i32;
  if (std::is_same_v<T, std::int64_t>) return ValueType::i64;
  if (std::is_same_v<T, float>) return ValueType::f32;
  if (std::is_same_v<T, double>) return ValueType::f64;
  return kIsList<T> ? ValueType::array : ValueType::string;
}

template <typename T>
void put(std::string& header, const T& value) {
  if constexpr (kIsList<T>) {
    put(header, value_type_of<typename T::value_type>());
    put<std::uint64_t>(header, value.size());
    for (const auto& item : value) put<typename T::value_type>(header, item);
  } else if constexpr (std::is_same_v<T, std::string>) {
    put<std::uint64_t>(header, value.size());
    header += value;
  } else {
    header.append(reinterpret_cast<const char*>(&value), sizeof(value));
  }
}

/// The size of each tensor's data.
std::vector<std::uint64_t> checked_sizes(const std::vector<OutputTensor>& tensors, const std::string& file) {
  std::vector<std::uint64_t> sizes;
  std::set<std::string_view> names;
  for (const OutputTensor& tensor : tensors) {
    if (!names.insert(tensor.name).second) fail("{}: tensor {} appears twice", file, tensor.name);
    if (tensor.name.size() > kMaxTensorNameBytes || tensor.shape.size() > kMaxRank) {
      fail("{}: tensor {} exceeds GGUF's limits of {} bytes in a name and {} dimensions", file, tensor.name,
           kMaxTensorNameBytes, kMaxRank);
    }
    sizes.push_back(tensor_bytes(tensor.shape, tensor.type, file, tensor.name));
  }
  return sizes;
}

std::string encode_header(const Metadata& metadata, const std::vector<OutputTensor>& tensors,
                          const std::vector<std::uint64_t>& sizes, std::uint64_t alignment) {
  std::string header(kMagic);
  put(header, kVersion);
  put<std::uint64_t>(header, tensors.size());
  put<std::uint64_t>(header, metadata.values().size());
  for (const auto& [key, value] : metadata.values()) {
    put(header, key);
    std::visit(
        [&]<typename T>(const T& stored) {
          put(header, value_type_of<T>());
          put(header, stored);
        },
        value);
  }
  std::uint64_t offset = 0;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const OutputTensor& tensor = tensors[i];
    put(header, tensor.name);
    put<std::uint32_t>(header, tensor.shape.size());
    for (auto side = tensor.shape.rbegin(); side != tensor.shape.rend(); ++side) put(header, *side);
    put(header, info_of(tensor.type).gguf_number);
    put(header, offset);
    offset += round_up(sizes[i], alignment);
  }
  return header;
}

}  // namespace

void write(OutputFile& file, const Metadata& metadata, const std::vector<OutputTensor>& tensors,
           const WriteOptions& options) {
  const std::string path = file.destination().string();
  std::error_code ignored;
  if (const auto status = std::filesystem::status(path, ignored); exists(status) && !is_regular_file(status))
    fail("cannot write {}: it is there already and is not a regular file", path);
  const std::uint64_t alignment = alignment_of(metadata);
  const std::vector<std::uint64_t> sizes = checked_sizes(tensors, path);
  std::uint64_t total_bytes = 0;
  for (const std::uint64_t size : sizes) total_bytes += size;

  file.append(encode_header(metadata, tensors, sizes, alignment));
  pad_to(file, alignment);
  std::uint64_t done_bytes = 0;
  std::vector<std::byte> piece;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const OutputTensor& tensor = tensors[i];
    const std::size_t count = sizes[i] / info_of(tensor.type).block_bytes * info_of(tensor.type).block_values;
    const TensorView values = tensor.values();
    if (std::size_t{1} * values.rows * values.columns != count) {
      fail("{}: tensor {} needs {} values, not {} by {}", path, tensor.name, count, values.rows,
           values.columns);
    }
    for (std::size_t first = 0; first < count; first += kPieceValues) {
      throw_if_stopped(options.stop);
      piece.resize(stored_bytes(tensor.type, std::min(kPieceValues, count - first)));
      naming_errors(fmt::format("{}: tensor {}", path, tensor.name),
                    [&] { encode_piece(values, first, tensor.type, piece.data(), options.pool); });
      file.append({reinterpret_cast<const char*>(piece.data()), piece.size()});
      done_bytes += piece.size();
      if (options.on_progress) options.on_progress(done_bytes, total_bytes);
    }
    pad_to(file, alignment);
  }
  throw_if_stopped(options.stop);
  file.sync();
}

}  // namespace fovea::gguf
