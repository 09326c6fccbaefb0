#pragma once

#include <string_view>

#include "image/tiff_pages.h"
#include "image/vips_runtime.h"

namespace fovea {

/// The file as if `page` were its only one. libvips reads the header of every page whenever it opens one,
/// so a long file would otherwise take quadratic time. `bytes` must outlive the source.
VipsPointer<VipsSource> tiff_page_source(std::string_view bytes, TiffPage page);

}  // namespace fovea
