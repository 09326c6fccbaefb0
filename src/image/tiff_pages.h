#pragma once

#include <cstdint>
#include <vector>

#include "fovea/types/image.h"

namespace fovea {

/// The offset of each page's directory; at least one. Thumbnails and masks are no pages, unless the file has
/// nothing else. Fails if the file is cut off.
///
/// libtiff could walk the directories only by parsing each in full, which a small file can make take hours,
/// and it takes a cut-off file for a shorter one.
std::vector<std::uint64_t> find_tiff_pages(const ReadBytes& read, std::uint64_t size);

}  // namespace fovea
