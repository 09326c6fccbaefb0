
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/numbers.h"
#include "checkpoint/gguf/format.h"

namespace fovea::gguf {
namespace {

// The largest vocabularies take about 15 MB and a million items, and some files add a 35 MB tokenizer.json.
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;
constexpr std::uint64_t kMaxListItems = 4'000'000;  // in all lists together
constexpr std::uint64_t kMaxNameBytes = 65'535;     // the format's own limit
constexpr std::uint64_t kMaxEntries = 100'000;      // keys, or tensors
constexpr std::int64_t kMaxValues = 1LL << 48;      // in a tensor
constexpr std::uint64_t kMaxOffset = 1ULL << 56;    // so that no sum of offsets and sizes overflows

/// ggml's other types, those that it has withdrawn included.
constexpr std::pair<std::uint32_t, std::string_view> kOtherTypes[] = {
    {4, "Q4_2"},        {5, "Q4_3"},        {9, "Q8_1"},   {15, "Q8_K"},  {24, "I8"},
    {25, "I16"},        {26, "I32"},        {27, "I64"},   {28, "F64"},   {31, "Q4_0_4_4"},
    {32, "Q4_0_4_8"},   {33, "Q4_0_8_8"},   {34, "TQ1_0"}, {35, "TQ2_0"}, {36, "IQ4_NL_4_4"},
    {37, "IQ4_NL_4_8"}, {38, "IQ4_NL_8_8"}, {40, "NVFP4"}, {41, "Q1_0"},  {42, "Q2_0"},
    {43, "F8_E4M3"}};

/// Reads the fields of a header in order. No count in the file can make it read outside the file, or take
/// much more memory than a real vocabulary needs.
class HeaderReader {
 public:
  explicit HeaderReader(const StoredFile& file) : file_(file) {}

  const std::string& file() const { return file_.name; }
  std::uint64_t position() const { return position_; }

  /// Valid until the next field is read.
  std::string_view bytes(std::uint64_t count) {
    if (count > kMaxHeaderBytes - position_) {
      fail_damaged(fmt::format("its header claims more than {} bytes", kMaxHeaderBytes));
    }
    if (count > file_.size - position_) fail_cut_off(file_, position_ + count);
    if (count > contents_.size() - position_) contents_ = file_.start(position_ + count);
    return contents_.substr(std::exchange(position_, position_ + count), count);
  }

  template <typename T>
  T number() {
    T value;
    std::memcpy(&value, bytes(sizeof(value)).data(), sizeof(value));
    return value;
  }

  /// Fails if there are more than `limit` of the `things`.
  std::uint64_t count(std::uint64_t limit, std::string_view things) {
    const auto claimed = number<std::uint64_t>();
    if (claimed > limit) fail_damaged(fmt::format("it claims {} {}", claimed, things));
    return claimed;
  }

  std::string name() { return std::string(bytes(count(kMaxNameBytes, "bytes in a name"))); }

  /// Reads a type and a value of that type.
  Value value(const std::string& key) {
    using std::int32_t, std::int64_t, std::uint32_t;
    auto type = number<ValueType>();
    const bool is_list = type == ValueType::array;
    if (is_list) type = number<ValueType>();
    switch (type) {
      case ValueType::u8:
        return items<std::uint8_t, uint32_t, int32_t>(is_list, key);
      case ValueType::i8:
        return items<std::int8_t, int32_t, int32_t>(is_list, key);
      case ValueType::u16:
        return items<std::uint16_t, uint32_t, int32_t>(is_list, key);
      case ValueType::i16:
        return items<std::int16_t, int32_t, int32_t>(is_list, key);
      case ValueType::u32:
        return items<uint32_t, uint32_t, int64_t>(is_list, key);
      case ValueType::i32:
        return items<int32_t, int32_t, int32_t>(is_list, key);
      case ValueType::u64:  // from 2^63 up it is a hash or a seed, and its bits are kept
      case ValueType::i64:
        return items<int64_t, int64_t, int64_t>(is_list, key);
      case ValueType::f32:
        return items<float, float, float>(is_list, key);
      case ValueType::f64:
        return items<double, double, float>(is_list, key);
      case ValueType::boolean:
        return items<std::uint8_t, bool, bool>(is_list, key);
      case ValueType::string:
        return items<std::string, std::string, std::string>(is_list, key);
      case ValueType::array:
        fail("{}: {} is a list of lists, which is not supported", file_.name, printable(key));
    }
    fail_damaged(
        fmt::format("{} has the unknown value type {}", printable(key), static_cast<uint32_t>(type)));
  }

  [[noreturn]] void fail_damaged(std::string_view problem) const {
    fail("{} is damaged: {}", file_.name, problem);
  }

 private:
  template <typename Stored, typename Kept>
  Kept item() {
    if constexpr (std::is_same_v<Stored, std::string>) {
      return std::string(bytes(count(kMaxHeaderBytes, "bytes in a string")));
    } else {
      return static_cast<Kept>(number<Stored>());
    }
  }

  /// A lone value is kept as `Kept`, and a list as a vector of `Listed`.
  template <typename Stored, typename Kept, typename Listed>
  Value items(bool is_list, const std::string& key) {
    if (!is_list) return item<Stored, Kept>();
    const std::uint64_t length = count(kMaxListItems - list_items_, "items in " + printable(key));
    list_items_ += length;
    std::vector<Listed> list;  // not reserved: a damaged file may claim any length
    for (std::uint64_t i = 0; i < length; ++i) list.push_back(item<Stored, Listed>());
    return list;
  }

  const StoredFile& file_;
  std::string_view contents_;  ///< as much of the file's start as has been needed
  std::uint64_t position_ = 0;
  std::uint64_t list_items_ = 0;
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

StoredTensor read_tensor(HeaderReader& header, const std::string& name, std::uint64_t alignment) {
  Shape shape = read_shape(header, name);
  const DataType type = read_type(header, name);
  const auto offset = header.number<std::uint64_t>();
  if (offset > kMaxOffset)
    header.fail_damaged(fmt::format("tensor {} claims offset {}", printable(name), offset));
  if (offset % alignment != 0) {
    header.fail_damaged(fmt::format("tensor {} is at offset {}, which is not a multiple of {}",
                                    printable(name), offset, alignment));
  }
  const std::uint64_t end = offset + tensor_bytes(shape, type, header.file(), name);
  return {.type = type, .shape = std::move(shape), .begin = offset, .end = end};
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

FileHeader read_header(const StoredFile& file) {
  HeaderReader header(file);
  check_signature(header);
  const std::uint64_t tensor_count = header.count(kMaxEntries, "tensors");
  const std::uint64_t key_count = header.count(kMaxEntries, "keys");

  FileHeader part{Metadata(file.name)};
  for (std::uint64_t i = 0; i < key_count; ++i) {
    const std::string key = header.name();
    if (key.empty()) header.fail_damaged("a key has no name");
    if (part.metadata.has(key)) header.fail_damaged(fmt::format("key {} appears twice", printable(key)));
    part.metadata.set(key, header.value(key));
  }

  const std::uint64_t alignment = alignment_of(part.metadata);
  for (std::uint64_t i = 0; i < tensor_count; ++i) {
    const std::string name = header.name();
    if (part.tensors.contains(name))
      header.fail_damaged(fmt::format("tensor {} appears twice", printable(name)));
    part.tensors[name] = read_tensor(header, name, alignment);
  }
  if (file.mapped) file.mapped->release(file.mapped->bytes().first(header.position()));
  // A file without tensors need not be padded.
  if (tensor_count > 0)
    locate_tensors(part.tensors, file, round_up(header.position(), alignment), WeightsFormat::gguf);
  return part;
}

}  // namespace fovea::gguf
