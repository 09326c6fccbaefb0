#pragma once

#include <cstdint>
#include <string_view>

#include "constraints/grammar/builder.h"

namespace fovea::schema {

enum class Unsupported : std::uint8_t { refuse, ignore };

/// The JSON values that `schema` accepts, with bounded white space inside them and none around them.
grammar::Node add_json_value(grammar::Builder& builder, std::string_view schema,
                             Unsupported unsupported = Unsupported::refuse);

/// The same, of which only the objects.
grammar::Node add_json_object(grammar::Builder& builder, std::string_view schema,
                              Unsupported unsupported = Unsupported::refuse);

}  // namespace fovea::schema
