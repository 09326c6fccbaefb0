#pragma once

#include <cstring>

#include "checkpoint/gguf/format.h"

namespace fovea::gguf {

/// Takes the fields of a header in order. No count in the file can make it read outside the file, or take
/// much more memory than a real vocabulary needs.
class HeaderReader {
 public:
  explicit HeaderReader(const StoredFile& file) : source_(file), file_(file.name) {}

  const std::string& file() const { return file_; }
  std::uint64_t position() const { return position_; }

  /// Valid until the next field is read.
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

  const StoredFile& source_;
  std::string_view contents_;  ///< as much of the file's start as has been needed
  std::string file_;
  std::uint64_t position_ = 0;
  std::uint64_t list_items_ = 0;
};

}  // namespace fovea::gguf
