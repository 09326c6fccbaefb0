#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "constraints/schema/shape.h"

namespace fovea::schema {

/// Multiplies references and unions out. Each branch is a list of schemas whose own keywords must all hold.
class Branches {
 public:
  explicit Branches(Source& source) : source_(source) {}

  /// A value must fit one of these. They live as long as this object.
  std::vector<const Shape*> of(const Schemas& schemas);
  /// With only the `own` keywords of one more schema.
  std::vector<const Shape*> of(const Schemas& schemas, const Json& own);

  /// Each `oneOf` met so far. It was read as `anyOf`, which is right only if its options exclude each other.
  const std::vector<const Json*>& exclusive_unions() const { return exclusive_unions_; }

  Source& source() { return source_; }

 private:
  using List = std::vector<Schemas>;

  std::vector<const Shape*> shapes(List branches, const Schemas& schemas);
  const List& expand(const Json& schema);
  void apply(List& branches, const Json& keyword);
  List both(const List& left, const List& right, const Json& where);

  Source& source_;
  std::unordered_map<const Json*, List> expanded_;
  std::map<Schemas, Shape> shapes_;
  std::vector<const Json*> open_;
  std::vector<const Json*> exclusive_unions_;
};

}  // namespace fovea::schema
