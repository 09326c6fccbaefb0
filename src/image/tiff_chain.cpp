#include "image/tiff_chain.h"

#include "image/byte_reader.h"
#include "image/format.h"

namespace fovea {

void require_whole_tiff_chain(std::string_view bytes) {
  constexpr int kBigTiffVersion = 43;
  constexpr int kMostPages = 1 << 16;  // ends the walk of a chain that loops

  const ByteReader file(bytes, bytes.starts_with("II") ? std::endian::little : std::endian::big);
  const bool big = file.at(2, 2) == kBigTiffVersion;
  const int link_bytes = big ? 8 : 4;
  const int count_bytes = big ? 8 : 2;
  const int entry_bytes = big ? 20 : 12;

  std::uint64_t directory = file.at(big ? 8 : 4, link_bytes);
  for (int page = 0; directory != 0 && page < kMostPages; ++page) {
    const std::uint64_t entries = file.at(directory, count_bytes);
    const std::uint64_t link = count_bytes + entries * entry_bytes;
    if (entries > bytes.size() || !file.holds(directory, link + link_bytes)) {
      fail_damaged(ImageFormat::tiff, "a page lies past its end");
    }
    directory = file.at(directory + link, link_bytes);
  }
}

}  // namespace fovea
