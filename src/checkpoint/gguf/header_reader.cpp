#include "checkpoint/gguf/header_reader.h"

#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace fovea::gguf {
namespace {

// The largest vocabularies take about 15 MB and a million items, and some files add a 35 MB tokenizer.json.
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;
constexpr std::uint64_t kMaxListItems = 4'000'000;  // in all lists together
constexpr std::uint64_t kMaxNameBytes = 65'535;     // the format's own limit

}  // namespace

std::string_view HeaderReader::bytes(std::uint64_t count) {
  if (count > kMaxHeaderBytes - position_) {
    fail_damaged(fmt::format("its header claims more than {} bytes", kMaxHeaderBytes));
  }
  if (count > source_.size - position_) fail_cut_off(position_ + count);
  if (count > contents_.size() - position_) contents_ = source_.start(position_ + count);
  return contents_.substr(std::exchange(position_, position_ + count), count);
}

std::uint64_t HeaderReader::count(std::uint64_t limit, std::string_view things) {
  const auto claimed = number<std::uint64_t>();
  if (claimed > limit) fail_damaged(fmt::format("it claims {} {}", claimed, things));
  return claimed;
}

std::string HeaderReader::name() {
  return std::string(bytes(count(kMaxNameBytes, "bytes in a name")));
}

template <typename Stored, typename Kept>
Kept HeaderReader::item() {
  if constexpr (std::is_same_v<Stored, std::string>) {
    return std::string(bytes(count(kMaxHeaderBytes, "bytes in a string")));
  } else {
    return static_cast<Kept>(number<Stored>());
  }
}

template <typename Stored, typename Kept, typename Listed>
Value HeaderReader::items(bool is_list, const std::string& key) {
  if (!is_list) return item<Stored, Kept>();
  const std::uint64_t length = count(kMaxListItems - list_items_, "items in " + printable(key));
  list_items_ += length;
  std::vector<Listed> list;  // not reserved: the length is believed only as far as the items are there
  for (std::uint64_t i = 0; i < length; ++i) list.push_back(item<Stored, Listed>());
  return list;
}

Value HeaderReader::value(const std::string& key) {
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
      fail("{}: {} is a list of lists, which is not supported", file_, printable(key));
  }
  fail_damaged(fmt::format("{} has the unknown value type {}", printable(key), static_cast<uint32_t>(type)));
}

void HeaderReader::fail_damaged(std::string_view problem) const {
  fail("{} is damaged: {}", file_, problem);
}

void HeaderReader::fail_cut_off(std::uint64_t needed_bytes) const {
  fail("{} is cut off: it has {} bytes of at least {}; delete it and download it again", file_, source_.size,
       needed_bytes);
}

}  // namespace fovea::gguf
