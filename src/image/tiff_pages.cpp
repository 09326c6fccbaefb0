#include "image/tiff_pages.h"

#include <unordered_set>

#include "base/error.h"
#include "image/byte_reader.h"
#include "image/format.h"

namespace fovea {
namespace {

constexpr std::size_t kMostTiffPages = 100'000;

ByteReader tiff_reader(std::string_view bytes) {
  return {bytes, bytes.starts_with("II") ? std::endian::little : std::endian::big};
}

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

}  // namespace

int tiff_offset_bytes(std::string_view bytes) {
  constexpr int kBigTiffVersion = 43;
  return tiff_reader(bytes).at(2, 2) == kBigTiffVersion ? 8 : 4;
}

std::vector<TiffPage> find_tiff_pages(std::string_view bytes) {
  const ByteReader file = tiff_reader(bytes);
  const int link_bytes = tiff_offset_bytes(bytes);
  const int count_bytes = link_bytes == 8 ? 8 : 2;
  const int entry_bytes = 4 + 2 * link_bytes;

  std::vector<TiffPage> pages;
  std::unordered_set<std::uint64_t> seen;  // some writers link the last page to an earlier one
  std::uint64_t entries_left = bytes.size() / entry_bytes;  // pages that overlap run out of these
  for (std::uint64_t directory = file.at(link_bytes, link_bytes);
       directory != 0 && seen.insert(directory).second; directory = file.at(pages.back().link, link_bytes)) {
    const std::uint64_t entries = file.at(directory, count_bytes);
    const std::uint64_t link = count_bytes + entries * entry_bytes;
    if (entries > bytes.size() || !file.holds(directory, link + link_bytes)) {
      fail_damaged(ImageFormat::tiff, "a page lies past its end");
    }
    if (entries == 0) break;
    if (entries > entries_left) fail_damaged(ImageFormat::tiff, "its pages overlap");
    if (pages.size() == kMostTiffPages) fail("the TIFF file has more than {} pages", kMostTiffPages);
    entries_left -= entries;
    if (is_plain_ycbcr(file, directory + count_bytes, directory + link, entry_bytes)) {
      fail("a YCbCr TIFF file is supported only with JPEG compression; save it as RGB");
    }
    pages.push_back({directory, directory + link});
  }
  if (pages.empty()) fail_damaged(ImageFormat::tiff, "it has no page");
  return pages;
}

}  // namespace fovea
