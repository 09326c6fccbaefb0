#pragma once

#include <cstddef>
#include <string_view>

#include "image/byte_reader.h"

namespace fovea {

struct PngChunk {
  std::size_t start;
  std::size_t end;
  std::string_view type;
  std::string_view data;
};

template <typename Visit>
void for_each_png_chunk(std::string_view bytes, const Visit& visit) {
  constexpr std::size_t kFirstChunk = 8;
  constexpr std::size_t kFrameBytes = 12;  // a chunk's length, type and checksum
  const ByteReader file(bytes, std::endian::big);
  for (std::size_t at = kFirstChunk, size = 0; file.holds(at, size = kFrameBytes + file.at(at, 4));
       at += size) {
    visit(PngChunk{at, at + size, bytes.substr(at + 4, 4), bytes.substr(at + 8, size - kFrameBytes)});
  }
}

}  // namespace fovea
