#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace fovea::server {

class Field;

/// Parses in linear time, and refuses, as `field`, text that is not JSON or has too many levels, keys or
/// values.
nlohmann::ordered_json parse_json_tree(std::string_view text, const Field& field);

}  // namespace fovea::server
