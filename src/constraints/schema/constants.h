#pragma once

#include <optional>
#include <vector>

#include "constraints/schema/branches.h"
#include "constraints/schema/strings.h"

namespace fovea::schema {

/// Validates the values that a schema itself spells out: those of `enum` and `const`, and keys.
class Constants {
 public:
  Constants(Branches& branches, Strings& strings) : branches_(branches), strings_(strings) {}

  /// True only if every validator agrees.
  bool fits(const JsonValue& value, const MergedSchema& shape);
  bool fits(const JsonValue& value, const Schemas& schemas);
  bool fits_key(std::string_view key, const MergedSchema& object);

  /// A list, without repeats, that holds every value of `schemas`, if they are that few. It may hold others.
  std::optional<std::vector<const JsonValue*>> candidates(const Schemas& schemas);

 private:
  bool array_fits(const JsonValue& array, const MergedSchema& shape);
  bool object_fits(const JsonValue& object, const MergedSchema& shape);

  Branches& branches_;
  Strings& strings_;
};

/// True only if no validator accepts any value under `schemas`.
bool is_provably_empty(const Schemas& schemas, Branches& branches);

/// Refuses a `oneOf` unless no value can fit two of its options.
void require_exclusive(const JsonValue& one_of, Branches& branches, Constants& constants);

}  // namespace fovea::schema
