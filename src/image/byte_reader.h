#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace fovea {

/// Unsigned integers out of untrusted bytes.
class ByteReader {
 public:
  ByteReader(std::string_view bytes, std::endian order) : bytes_(bytes), order_(order) {}

  bool holds(std::uint64_t offset, std::uint64_t count) const {
    return offset <= bytes_.size() && count <= bytes_.size() - offset;
  }

  /// The number stored in `width` bytes, or 0 if they are not all there.
  std::uint64_t at(std::uint64_t offset, int width) const {
    if (!holds(offset, width)) return 0;
    std::uint64_t value = 0;
    for (int i = 0; i < width; ++i) {
      const int index = order_ == std::endian::big ? i : width - 1 - i;
      value = value << 8 | static_cast<std::uint8_t>(bytes_[offset + index]);
    }
    return value;
  }

 private:
  std::string_view bytes_;
  std::endian order_;
};

}  // namespace fovea
