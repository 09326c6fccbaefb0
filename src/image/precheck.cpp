#include "image/precheck.h"

#include "base/error.h"
#include "image/byte_reader.h"

namespace fovea {
namespace {

/// Each scan is a pass over the whole image that cannot be stopped, and may take only a few bytes.
void check_jpeg_scans(std::string_view bytes) {
  constexpr int kMostScans = 100;  // a progressive file has about ten
  constexpr std::uint64_t kStartOfScan = 0xDA;
  constexpr std::uint64_t kEndOfImage = 0xD9;

  const ByteReader file(bytes, std::endian::big);
  int scans = 0;
  for (std::size_t at = 0; at != std::string_view::npos; at = bytes.find('\xFF', at)) {
    const std::uint64_t marker = file.at(at + 1, 1);
    if (marker == kEndOfImage) return;
    if (marker == kStartOfScan && ++scans > kMostScans)
      fail("the JPEG file has more than {} scans", kMostScans);
    const bool has_length = (marker >= 0xC0 && marker < 0xD0) || (marker >= kStartOfScan && marker < 0xFF);
    at += has_length ? 2 + file.at(at + 2, 2) : 1;
  }
}

std::uint64_t gif_palette_bytes(std::uint64_t flags) {
  return (flags & 0x80) != 0 ? 6U << (flags & 7) : 0;
}

/// The closing byte is not required, since some writers leave it out.
void check_gif_blocks(std::string_view bytes) {
  constexpr std::uint64_t kExtension = '!';
  constexpr std::uint64_t kFrame = ',';
  constexpr int kHeaderBytes = 13;
  constexpr int kFrameHeaderBytes = 10;

  const ByteReader file(bytes, std::endian::little);
  std::uint64_t offset = kHeaderBytes + gif_palette_bytes(file.at(10, 1));
  bool after_frame = false;
  for (std::uint64_t kind = file.at(offset, 1); kind == kExtension || kind == kFrame;
       kind = file.at(offset, 1)) {
    after_frame = kind == kFrame;
    offset += after_frame ? kFrameHeaderBytes + gif_palette_bytes(file.at(offset + 9, 1)) + 1 : 2;
    // Pieces that each start with their length, up to an empty one.
    while (const std::uint64_t length = file.at(offset++, 1)) offset += length;
  }
  if (!file.holds(offset, after_frame ? 0 : 1)) fail_damaged(ImageFormat::gif, "it ends too soon");
}

}  // namespace

void precheck(std::string_view bytes, ImageFormat format) {
  if (format == ImageFormat::jpeg) check_jpeg_scans(bytes);
  if (format == ImageFormat::gif) check_gif_blocks(bytes);
}

std::optional<std::string> without_compressed_png_notes(std::string_view bytes) {
  constexpr std::size_t kPngSignatureBytes = 8;
  constexpr std::size_t kFrameBytes = 12;  // a chunk's length, type and checksum

  const ByteReader file(bytes, std::endian::big);
  std::string rest;
  std::size_t copied = 0;
  for (std::size_t at = kPngSignatureBytes, size = 0; file.holds(at, size = kFrameBytes + file.at(at, 4));
       at += size) {
    const std::string_view type = bytes.substr(at + 4, 4);
    if (type != "zTXt" && type != "iTXt" && type != "iCCP") continue;
    rest += bytes.substr(copied, at - copied);
    copied = at + size;
  }
  if (copied == 0) return std::nullopt;
  return std::move(rest += bytes.substr(copied));
}

}  // namespace fovea
