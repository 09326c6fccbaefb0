#pragma once

#include <string>
#include <string_view>

namespace fovea::server {

/// A percent sign that starts no escape stays as it is.
std::string percent_decoded(std::string_view text);

}  // namespace fovea::server
