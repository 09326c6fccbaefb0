#pragma once

#include <cstring>

#include "checkpoint/gguf/format.h"

namespace fovea::gguf {

/// Takes the fields of a header in order. No count in the file can make it read outside `contents`, or take
/// much more memory than a real vocabulary needs.
class HeaderReader {
 public:
  HeaderReader(std::string_view contents, std::string file) : contents_(contents), file_(std::move(file)) {}

  const std::string& file() const { return file_; }
  std::uint64_t position() const { return position_; }

  std::string_view bytes(std::uint64_t count);

  template <typename T>
  T number() {
    T value;
    std::memcpy(&value, bytes(sizeof(value)).data(), sizeof(value));
    return value;
  }

  /// Fails if there are more than `limit` of the `things`.
  std::uint64_t count(std::uint64_t limit, std::string_view things);

  /// The name of a key or a tensor.
  std::string name();

  /// A type and a value of that type.
  Value value(const std::string& key);

  [[noreturn]] void fail_damaged(std::string_view problem) const;
  [[noreturn]] void fail_cut_off(std::uint64_t needed_bytes) const;

 private:
  template <typename Stored, typename Kept>
  Kept item();

  /// A lone value is kept as `Kept`, and a list as a vector of `Listed`.
  template <typename Stored, typename Kept, typename Listed>
  Value items(bool is_list, const std::string& key);

  std::string_view contents_;
  std::string file_;
  std::uint64_t position_ = 0;
  std::uint64_t list_items_ = 0;
};

}  // namespace fovea::gguf
