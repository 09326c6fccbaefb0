#pragma once

#include <cstdint>
#include <memory>

#include "fovea/types/image.h"
#include "image/decoder.h"

namespace fovea {

/// Reads only the parts of the file that a page needs.
std::unique_ptr<Decoder> open_tiff(ReadBytes read, std::uint64_t size);

}  // namespace fovea
