#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fovea::server {

/// Reads either alphabet, with white space and padding anywhere or nowhere. Any other character gives
/// nothing.
std::optional<std::string> decode_base64(std::string_view text);

std::string encode_base64(std::string_view bytes);
std::string data_url(std::string_view media_type, std::string_view bytes);

}  // namespace fovea::server
