#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace fovea {

/// Offsets into a TIFF file.
struct TiffPage {
  std::uint64_t directory;
  std::uint64_t link;  ///< where the next page's offset is stored
};

/// A BigTIFF's offsets take 8 bytes, and any other's 4. The first page's is stored this far into the file.
int tiff_offset_bytes(std::string_view bytes);

/// At least one. Fails on what libvips would misread without a word: a cut-off file, of which it counts fewer
/// pages, and YCbCr, which it takes for RGB.
std::vector<TiffPage> find_tiff_pages(std::string_view bytes);

}  // namespace fovea
