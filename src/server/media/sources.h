#pragma once

#include <string>
#include <string_view>

#include "server/http/exchange.h"
#include "server/options.h"

namespace fovea::server {

/// The bytes behind a data, http(s) or file URL, or bare base64. Any mistake throws an ApiError for `field`.
std::string read_media(std::string_view url, const std::string& field, const MediaOptions& options,
                       Exchange& exchange);

}  // namespace fovea::server
