#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>

namespace fovea::documents {

/// Throws nlohmann's type_error unless the value is written as an integer. Its own `get` would cast 1e30,
/// which is undefined.
template <typename Integer = int>
Integer json_integer(const nlohmann::json& value) {
  return value.is_number_unsigned() ? static_cast<Integer>(value.get_ref<const std::uint64_t&>())
                                    : static_cast<Integer>(value.get_ref<const std::int64_t&>());
}

}  // namespace fovea::documents
