#pragma once

#include <string_view>

namespace fovea {

/// Fails if a TIFF file's list of pages leads past its end. libtiff would just count fewer pages.
void require_whole_tiff_chain(std::string_view bytes);

}  // namespace fovea
