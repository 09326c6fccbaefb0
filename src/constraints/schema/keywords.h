#pragma once

#include <string_view>

#include "constraints/schema/shape.h"

namespace fovea::schema {

/// Checks each keyword of `schema`, and narrows `shape` by it.
void add_keywords(Shape& shape, const Json& schema, Source& source);

/// True of annotations, references and unions.
bool leaves_shape_alone(std::string_view keyword);

}  // namespace fovea::schema
