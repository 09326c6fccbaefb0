#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/named_file.h"
#include "server/http/exchange.h"
#include "server/options.h"

namespace fovea::server {

/// Sees a file on disk before it is read. If it returns true it has taken the file, whose bytes stay empty.
using TakeFile = std::function<bool(const NamedFile&)>;

/// The bytes behind a data, http(s) or file URL, or bare base64. Any mistake throws an ApiError for `field`.
std::string read_media(std::string_view url, const std::string& field, const MediaOptions& options,
                       Exchange& exchange, const TakeFile& take = {});

}  // namespace fovea::server
