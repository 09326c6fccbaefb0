#include "video/ffmpeg/cut_off.h"

#include <algorithm>
#include <bit>

#include "image/byte_reader.h"

namespace fovea::video {
namespace {

/// One of the parts that a file is a row of.
struct Part {
  std::uint64_t length = 0;  ///< 0 if the rest of the file cannot be followed
  std::uint64_t needed = 0;  ///< 0 for a part that may be a stray trailer
};

constexpr std::size_t kLongestPartHeader = 24;

Part mp4_box(std::string_view head) {
  const ByteReader bytes(head, std::endian::big);
  const std::uint64_t length = bytes.at(0, 4) == 1 ? bytes.at(8, 8) : bytes.at(0, 4);
  if (head.size() < 8 || length < 8) return {};
  const std::string_view type = head.substr(4, 4);
  return {length, type == "mdat" || type == "moov" || type == "moof" ? length : 0};
}

/// A live recording's segment and clusters have no lengths, so it steps into those.
Part matroska_element(std::string_view head) {
  constexpr std::uint64_t kSegment = 0x18538067, kCluster = 0x1F43B675, kSimpleBlock = 0xA3,
                          kBlockGroup = 0xA0;
  const ByteReader bytes(head, std::endian::big);
  const auto width_at = [&](int at) {
    return std::countl_zero(static_cast<std::uint8_t>(bytes.at(at, 1))) + 1;
  };
  const int id_width = width_at(0);
  const int length_width = width_at(id_width);
  if (id_width > 4 || length_width > 8) return {};
  const std::uint64_t id = bytes.at(0, id_width);
  const std::uint64_t unknown = (std::uint64_t{1} << 7 * length_width) - 1;
  const std::uint64_t contents = bytes.at(id_width, length_width) & unknown;
  const std::uint64_t length = id_width + length_width + (contents == unknown ? 0 : contents);
  return {length, id == kSegment || id == kCluster || id == kSimpleBlock || id == kBlockGroup ? length : 0};
}

/// Some cameras count the header in the length. A file that was written to a pipe has no length.
Part avi_chunk(std::string_view head) {
  const std::uint64_t contents = ByteReader(head, std::endian::little).at(4, 4);
  if (!head.starts_with("RIFF") || contents == UINT32_MAX) return {};
  return {8 + contents + contents % 2, contents};
}

/// The header and the data have identifiers that differ only in their first byte.
Part asf_object(std::string_view head) {
  const std::uint64_t length = ByteReader(head, std::endian::little).at(16, 8);
  if (length < kLongestPartHeader || !head.substr(1).starts_with("\x26\xB2\x75")) return {};
  return {length, length};
}

bool has_cut_part(Part (*part_at)(std::string_view), const ReadAt& read, std::uint64_t size) {
  for (std::uint64_t offset = 0; offset < size;) {
    const Part part = part_at(read(offset, kLongestPartHeader));
    if (part.needed > size - offset) return true;
    if (part.length == 0) break;
    offset += std::min(part.length, size - offset);
  }
  return false;
}

/// Viewers do without the trailer, so only a block has to be whole.
bool has_cut_gif_block(const ReadAt& read, std::uint64_t size) {
  const auto byte_at = [&](std::uint64_t offset) {
    return ByteReader(read(offset, 1), std::endian::little).at(0, 1);
  };
  const auto palette_bytes = [](std::uint64_t flags) { return (flags & 0x80) != 0 ? 6 << (flags & 7) : 0; };
  std::uint64_t offset = 13 + palette_bytes(byte_at(10));
  while (offset < size) {
    const std::uint64_t kind = byte_at(offset);
    if (kind != '!' && kind != ',') return false;
    offset += kind == '!' ? 2 : 11 + palette_bytes(byte_at(offset + 9));
    while (const std::uint64_t count = byte_at(offset)) offset += 1 + count;
    ++offset;
  }
  return offset > size;
}

}  // namespace

bool is_cut_off(std::string_view container, const ReadAt& read, std::uint64_t size) {
  if (container == "mp4") return has_cut_part(mp4_box, read, size);
  if (container == "matroska") return has_cut_part(matroska_element, read, size);
  if (container == "avi") return has_cut_part(avi_chunk, read, size);
  if (container == "asf") return has_cut_part(asf_object, read, size);
  return container == "gif" && has_cut_gif_block(read, size);
}

}  // namespace fovea::video
