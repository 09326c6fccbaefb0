#include "image/precheck.h"

#include "base/error.h"
#include "image/byte_reader.h"

namespace fovea {
namespace {

/// libjpeg converts YCbCr to RGB; for any other compression nothing does.
bool is_plain_ycbcr(const ByteReader& file, std::uint64_t entry, std::uint64_t end, int entry_bytes) {
  constexpr int kCompressionTag = 259;
  constexpr int kPhotometricTag = 262;
  constexpr int kOldJpeg = 6;
  constexpr int kJpeg = 7;
  constexpr int kYcbcr = 6;

  bool ycbcr = false;
  bool jpeg = false;
  for (; entry < end; entry += entry_bytes) {
    const std::uint64_t tag = file.at(entry, 2);
    // A tag and a type of two bytes each, then a count and a value of equal widths.
    const std::uint64_t value = file.at(entry + 4 + (entry_bytes - 4) / 2, 2);
    if (tag == kCompressionTag) jpeg = value == kJpeg || value == kOldJpeg;
    if (tag == kPhotometricTag) ycbcr = value == kYcbcr;
  }
  return ycbcr && !jpeg;
}

void check_tiff_pages(std::string_view bytes) {
  constexpr int kBigTiffVersion = 43;

  const ByteReader file(bytes, bytes.starts_with("II") ? std::endian::little : std::endian::big);
  const bool big = file.at(2, 2) == kBigTiffVersion;
  const int link_bytes = big ? 8 : 4;
  const int count_bytes = big ? 8 : 2;
  const int entry_bytes = big ? 20 : 12;

  std::uint64_t entries_left = bytes.size() / entry_bytes;  // pages that loop or overlap run out of these
  std::uint64_t directory = file.at(big ? 8 : 4, link_bytes);
  while (directory != 0) {
    const std::uint64_t entries = file.at(directory, count_bytes);
    const std::uint64_t link = count_bytes + entries * entry_bytes;
    if (entries > bytes.size() || !file.holds(directory, link + link_bytes)) {
      fail_damaged(ImageFormat::tiff, "a page lies past its end");
    }
    if (entries == 0 || entries > entries_left) return;
    entries_left -= entries;
    if (is_plain_ycbcr(file, directory + count_bytes, directory + link, entry_bytes)) {
      fail("a YCbCr TIFF file is supported only with JPEG compression; save it as RGB");
    }
    directory = file.at(directory + link, link_bytes);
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
  if (format == ImageFormat::tiff) check_tiff_pages(bytes);
  if (format == ImageFormat::gif) check_gif_blocks(bytes);
}

}  // namespace fovea
