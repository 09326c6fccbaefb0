#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "constraints/schema/shape.h"

namespace fovea::schema {

/// Expands references and unions into disjunctive normal form. Each branch is a list of schemas whose own
/// keywords must all hold.
class Branches {
 public:
  explicit Branches(SchemaContext& source) : source_(source) {}

  /// A value must fit one of these. They live as long as this object.
  std::vector<const MergedSchema*> of(const Schemas& schemas);
  /// With only the `own` keywords of one more schema.
  std::vector<const MergedSchema*> of(const Schemas& schemas, const JsonValue& own);

  /// Each `oneOf` met so far. It was read as `anyOf`, which is right only if its options exclude each other.
  const std::vector<const JsonValue*>& exclusive_unions() const { return exclusive_unions_; }

  SchemaContext& source() { return source_; }

 private:
  using List = std::vector<Schemas>;

  std::vector<const MergedSchema*> shapes(List branches, const Schemas& schemas);
  const List& expand(const JsonValue& schema);
  void apply(List& branches, const JsonValue& keyword);
  List both(const List& left, const List& right, const JsonValue& where);

  SchemaContext& source_;
  std::unordered_map<const JsonValue*, List> expanded_;
  std::map<Schemas, MergedSchema> shapes_;
  std::vector<const JsonValue*> open_;
  std::vector<const JsonValue*> exclusive_unions_;
};

}  // namespace fovea::schema
