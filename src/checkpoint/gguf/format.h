#pragma once

// What the reader and the writer agree on.

#include <bit>

#include "checkpoint/gguf/file.h"
#include "checkpoint/stored_tensors.h"

namespace fovea::gguf {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they lie in the file");

inline constexpr std::string_view kMagic = "GGUF";
inline constexpr std::uint32_t kMaxRank = 4;

enum class ValueType : std::uint32_t {
  u8,
  i8,
  u16,
  i16,
  u32,
  i32,
  f32,
  boolean,
  string,
  array,
  u64,
  i64,
  f64
};

template <typename T>
inline constexpr bool kIsList = false;
template <typename T>
inline constexpr bool kIsList<std::vector<T>> = true;

/// Each tensor's data starts at a multiple of this.
inline std::uint64_t alignment_of(const Metadata& metadata) {
  const int alignment = metadata.get("general.alignment", 32);
  if (alignment < 1 || !std::has_single_bit(static_cast<unsigned>(alignment))) {
    metadata.reject("general.alignment", "must be a power of two");
  }
  return alignment;
}

/// The size of a tensor's data. Fails, naming both, if the shape is absurd or its rows are not whole blocks.
std::uint64_t tensor_bytes(const Shape& shape, DataType type, const std::string& file,
                           const std::string& name);

/// The header of one file: a whole model, or one part of a split one.
struct FileHeader {
  Metadata metadata;
  StoredTensors tensors;
};

/// Fails unless every tensor has a supported type and bytes of its own inside the file.
FileHeader read_header(const StoredFile& file);

}  // namespace fovea::gguf
