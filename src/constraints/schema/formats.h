#pragma once

#include <optional>
#include <string_view>

#include "constraints/schema/automaton.h"
#include "constraints/schema/shape.h"

namespace fovea::schema {

/// Strings that every validator accepts under one `format`.
struct Format {
  Automaton automaton;
  std::optional<int> longest;
};

/// Null if it is unknown. Unless `shape` narrows it further, a URI is a web address, since Pydantic writes
/// the same format for HttpUrl. A pattern that says how a time ends may drop its seconds and zone, as Zod's
/// do.
const Format* find_format(std::string_view name, const Shape& shape);

/// Whether validators check more under this name than a pattern beside it could say.
bool needs_own_check(std::string_view format);

}  // namespace fovea::schema
