#pragma once

#include <string>
#include <string_view>

#include "fovea/types/image.h"
#include "server/http/exchange.h"
#include "server/options.h"

namespace fovea::server {

/// The image behind a data, http(s) or file URL, or bare base64. It is named `field`, and so is the ApiError
/// that any mistake throws.
Image read_image(std::string_view url, const std::string& field, const MediaOptions& options,
                 Exchange& exchange);

}  // namespace fovea::server
