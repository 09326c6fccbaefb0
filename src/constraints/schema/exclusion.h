#pragma once

#include "constraints/schema/branches.h"
#include "constraints/schema/constants.h"

namespace fovea::schema {

/// True only if no validator accepts any value under `schemas`.
bool is_provably_empty(const Schemas& schemas, Branches& branches);

/// Refuses a `oneOf` unless no value can fit two of its options.
void require_exclusive(const Json& one_of, Branches& branches, Constants& constants);

}  // namespace fovea::schema
