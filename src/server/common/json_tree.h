#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace fovea::server {

class Field;

/// JSON text with U+FFFD for each escape of half a surrogate pair, which a client leaves when it cuts a
/// string inside an emoji. Unset if there is none.
std::optional<std::string> without_lone_surrogates(std::string_view json);

/// Parses in linear time, and refuses, as `field`, text that is not JSON or has too many levels, keys or
/// values.
nlohmann::ordered_json parse_json_tree(std::string_view text, const Field& field);

}  // namespace fovea::server
