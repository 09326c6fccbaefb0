#include "checkpoint/gguf/part.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/mapped_file.h"
#include "base/numbers.h"
#include "checkpoint/gguf/header_reader.h"

namespace fovea::gguf {
namespace {

constexpr std::uint64_t kMaxEntries = 100'000;    // keys, or tensors
constexpr std::int64_t kMaxValues = 1LL << 48;    // in a tensor
constexpr std::uint64_t kMaxOffset = 1ULL << 56;  // so that no sum of offsets and sizes overflows

/// ggml's other types, those that it has withdrawn included.
constexpr std::pair<std::uint32_t, std::string_view> kOtherTypes[] = {
    {4, "Q4_2"},    {5, "Q4_3"},        {9, "Q8_1"},        {15, "Q8_K"},       {16, "IQ2_XXS"},
    {17, "IQ2_XS"}, {18, "IQ3_XXS"},    {19, "IQ1_S"},      {21, "IQ3_S"},      {22, "IQ2_S"},
    {24, "I8"},     {25, "I16"},        {26, "I32"},        {27, "I64"},        {28, "F64"},
    {29, "IQ1_M"},  {31, "Q4_0_4_4"},   {32, "Q4_0_4_8"},   {33, "Q4_0_8_8"},   {34, "TQ1_0"},
    {35, "TQ2_0"},  {36, "IQ4_NL_4_4"}, {37, "IQ4_NL_4_8"}, {38, "IQ4_NL_8_8"}, {39, "MXFP4"},
    {40, "NVFP4"},  {41, "Q1_0"},       {42, "Q2_0"},       {43, "F8_E4M3"}};

/// A tensor's bytes, counted from the start of the data.
struct Extent {
  std::uint64_t begin;
  std::uint64_t end;
  std::string tensor;
};

void check_signature(HeaderReader& header) {
  const std::string_view magic = header.bytes(kMagic.size());
  if (magic == "lmgg" || magic == "fmgg" || magic == "tjgg") {
    fail("{} is in the GGML format that GGUF replaced; convert the model again", header.file());
  }
  if (magic != kMagic) fail("{} is not a GGUF file: it does not start with \"GGUF\"", header.file());
  const auto version = header.number<std::uint32_t>();
  if (version != 0 && version % 0x10000 == 0) {
    fail("{} is big-endian; only little-endian GGUF files are supported", header.file());
  }
  if (version != 2 && version != 3) {
    fail("{} has GGUF version {}; only versions 2 and 3 are supported", header.file(), version);
  }
}

Shape read_shape(HeaderReader& header, const std::string& tensor) {
  const auto rank = header.number<std::uint32_t>();
  if (rank > kMaxRank)
    header.fail_damaged(fmt::format("tensor {} has {} dimensions", printable(tensor), rank));
  Shape shape(rank);
  for (auto side = shape.rbegin(); side != shape.rend(); ++side) *side = header.number<std::int64_t>();
  return shape;
}

DataType read_type(HeaderReader& header, const std::string& tensor) {
  const auto number = header.number<std::uint32_t>();
  const auto* known = std::ranges::find(kTypes, number, &TypeInfo::gguf_number);
  if (known != kTypes.end()) return known->type;
  std::string name = fmt::format("number {}", number);
  for (const auto& [other_number, other_name] : kOtherTypes) {
    if (other_number == number) name = other_name;
  }
  std::vector<std::string_view> supported;
  for (const TypeInfo& info : kTypes) supported.push_back(info.name);
  throw UnsupportedType(
      fmt::format("{}: tensor {} has type {}, which is not supported; the types that work are {}",
                  header.file(), printable(tensor), name, fmt::join(supported, ", ")));
}

Extent read_extent(HeaderReader& header, const std::string& name, const Tensor& tensor,
                   std::uint64_t alignment) {
  const auto offset = header.number<std::uint64_t>();
  if (offset > kMaxOffset)
    header.fail_damaged(fmt::format("tensor {} claims offset {}", printable(name), offset));
  if (offset % alignment != 0) {
    header.fail_damaged(fmt::format("tensor {} is at offset {}, which is not a multiple of {}",
                                    printable(name), offset, alignment));
  }
  return {offset, offset + tensor_bytes(tensor.shape, tensor.type, header.file(), name), name};
}

/// Returns where the last one ends.
std::uint64_t check_apart(std::vector<Extent>& extents, const HeaderReader& header) {
  std::ranges::sort(extents, {}, [](const Extent& extent) { return std::pair(extent.begin, extent.end); });
  for (std::size_t i = 1; i < extents.size(); ++i) {
    if (extents[i].begin < extents[i - 1].end) {
      header.fail_damaged(fmt::format("tensor {} overlaps tensor {}", printable(extents[i].tensor),
                                      printable(extents[i - 1].tensor)));
    }
  }
  return extents.back().end;
}

}  // namespace

std::uint64_t tensor_bytes(const Shape& shape, DataType type, const std::string& file,
                           const std::string& name) {
  std::int64_t values = 1;
  for (const std::int64_t side : shape) {
    if (side < 0 || side > kMaxValues || __builtin_mul_overflow(values, side, &values) ||
        values > kMaxValues) {
      fail("{}: tensor {} has the impossible shape [{}]", file, printable(name), fmt::join(shape, ", "));
    }
  }
  const TypeInfo& info = info_of(type);
  const std::int64_t width = shape.empty() ? 1 : shape.back();
  if (width % info.block_values != 0) {
    fail("{}: tensor {} has rows of {} values, but {} needs a multiple of {}", file, printable(name), width,
         info.name, info.block_values);
  }
  return stored_bytes(type, values);
}

Part read_part(const StoredFile& file) {
  HeaderReader header(file);
  check_signature(header);
  const std::uint64_t tensor_count = header.count(kMaxEntries, "tensors");
  const std::uint64_t key_count = header.count(kMaxEntries, "keys");

  Part part{Metadata(file.name)};
  for (std::uint64_t i = 0; i < key_count; ++i) {
    const std::string key = header.name();
    if (key.empty()) header.fail_damaged("a key has no name");
    if (part.metadata.has(key)) header.fail_damaged(fmt::format("key {} appears twice", printable(key)));
    part.metadata.set(key, header.value(key));
  }

  const std::uint64_t alignment = alignment_of(part.metadata);
  std::vector<Extent> extents;
  for (std::uint64_t i = 0; i < tensor_count; ++i) {
    const std::string name = header.name();
    if (part.tensors.contains(name))
      header.fail_damaged(fmt::format("tensor {} appears twice", printable(name)));
    Tensor& tensor = part.tensors[name];
    tensor.shape = read_shape(header, name);
    tensor.type = read_type(header, name);
    tensor.file = file.mapped;
    extents.push_back(read_extent(header, name, tensor, alignment));
  }
  if (file.mapped) file.mapped->release(file.mapped->bytes().first(header.position()));
  if (extents.empty()) return part;  // such a file need not be padded

  const std::uint64_t data_start = round_up(header.position(), alignment);
  const std::uint64_t needed = data_start + check_apart(extents, header);
  if (file.size < needed) header.fail_cut_off(needed);
  for (const Extent& extent : extents) {
    part.tensors[extent.tensor].data = file.data_at(data_start + extent.begin);
  }
  return part;
}

}  // namespace fovea::gguf
