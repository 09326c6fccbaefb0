#pragma once

#include <optional>
#include <string_view>

#include "text/schema/automaton.h"

namespace fovea::schema {

/// Strings that every validator accepts under one `format`.
struct Format {
  Automaton automaton;
  std::optional<int> longest;
};

/// Null if it is unknown. Unless the schema `narrows` it further, a URI is a web address, since Pydantic
/// writes the same format for HttpUrl.
const Format* find_format(std::string_view name, bool narrows);

/// Whether validators check more under this name than a pattern beside it could say.
bool needs_own_check(std::string_view format);

}  // namespace fovea::schema
