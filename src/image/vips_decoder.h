#pragma once

#include <memory>
#include <string_view>

#include "image/decoder.h"
#include "image/format.h"

namespace fovea {

/// PNG, WebP and GIF. Each goes to its own loader by name, so libvips never chooses one.
std::unique_ptr<Decoder> open_with_vips(std::string_view bytes, ImageFormat format);

}  // namespace fovea
