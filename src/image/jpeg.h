#pragma once

#include <memory>
#include <string_view>

#include "image/decoder.h"

namespace fovea {

/// Uses libjpeg directly, since libvips does not pass on which warnings it gave.
std::unique_ptr<Decoder> open_jpeg(std::string_view bytes);

}  // namespace fovea
