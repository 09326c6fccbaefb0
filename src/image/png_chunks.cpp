#include "image/png_chunks.h"

#include "image/byte_reader.h"

namespace fovea {
namespace {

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

}  // namespace

PngMetadata read_png_metadata(std::string_view bytes) {
  PngMetadata metadata;
  for_each_png_chunk(bytes, [&](const PngChunk& chunk) {
    if (chunk.type == "cICP" && chunk.data.size() == 4) {
      metadata.cicp =
          Cicp{static_cast<std::uint8_t>(chunk.data[0]), static_cast<std::uint8_t>(chunk.data[1])};
    }
    if (chunk.type == "iTXt" && chunk.data.starts_with("XML:com.adobe.xmp")) metadata.xmp = chunk.data;
  });
  return metadata;
}

std::optional<std::string> without_compressed_png_notes(std::string_view bytes, int profiles) {
  std::string rest;
  std::size_t copied = 0;
  for_each_png_chunk(bytes, [&](const PngChunk& chunk) {
    if (chunk.type != "zTXt" && chunk.type != "iTXt" && (chunk.type != "iCCP" || profiles-- > 0)) return;
    rest += bytes.substr(copied, chunk.start - copied);
    copied = chunk.end;
  });
  if (copied == 0) return std::nullopt;
  return std::move(rest += bytes.substr(copied));
}

}  // namespace fovea
