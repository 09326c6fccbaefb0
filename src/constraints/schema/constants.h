#pragma once

#include <optional>
#include <vector>

#include "constraints/schema/branches.h"
#include "constraints/schema/strings.h"

namespace fovea::schema {

/// Judges the values that a schema itself spells out: those of `enum` and `const`, and keys.
class Constants {
 public:
  Constants(Branches& branches, Strings& strings) : branches_(branches), strings_(strings) {}

  /// True only if every validator agrees.
  bool fits(const Json& value, const Shape& shape);
  bool fits(const Json& value, const Schemas& schemas);
  bool fits_key(std::string_view key, const Shape& object);

  /// A list, without repeats, that holds every value of `schemas`, if they are that few. It may hold others.
  std::optional<std::vector<const Json*>> candidates(const Schemas& schemas);

 private:
  bool array_fits(const Json& array, const Shape& shape);
  bool object_fits(const Json& object, const Shape& shape);

  Branches& branches_;
  Strings& strings_;
};

}  // namespace fovea::schema
