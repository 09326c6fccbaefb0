#pragma once

#include <string>
#include <string_view>

namespace fovea::server {

std::string lower_case(std::string_view text);

std::string_view trimmed(std::string_view text);

/// `prefix` is in lower case.
bool starts_with_any_case(std::string_view text, std::string_view prefix);

/// A percent sign that starts no escape stays as it is.
std::string percent_decoded(std::string_view text);

}  // namespace fovea::server
