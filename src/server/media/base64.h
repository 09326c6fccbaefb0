#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fovea::server {

/// Takes either alphabet, white space and missing padding. Unset if there is any other character.
std::optional<std::string> decode_base64(std::string text);

std::string encode_base64(std::string_view bytes);
std::string data_url(std::string_view media_type, std::string_view bytes);

}  // namespace fovea::server
