#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "constraints/schema/source.h"

namespace fovea::schema {

/// Schemas that must all hold.
using Schemas = std::vector<const JsonValue*>;

/// Sets of these are bit masks.
enum Type : unsigned {
  kNull = 1,
  kBoolean = 2,
  kInteger = 4,
  kFraction = 8,
  kString = 16,
  kArray = 32,
  kObject = 64,
  kNumber = kInteger | kFraction,
  kAnyType = 127,
};

unsigned type_of(const JsonValue& value);

struct CountRange {
  int least = 0;
  std::optional<int> most;

  bool allows(std::size_t count) const;
  void narrow(CountRange other);
  bool is_empty() const { return most && *most < least; }
};

struct Bound {
  const JsonValue* keyword;
  bool is_lower;
  bool is_exclusive;
};

/// What one schema says of an object's members. Any may be null.
struct MemberRules {
  const JsonValue* properties = nullptr;
  const JsonValue* patterns = nullptr;
  const JsonValue* others = nullptr;
};

/// What one schema says of an array's elements. Either may be null.
struct ElementRules {
  const JsonValue* prefix = nullptr;
  const JsonValue* others = nullptr;
};

/// The keywords of several schemas taken together, apart from references and unions.
struct MergedSchema {
  MergedSchema(const Schemas& schemas, SchemaContext& source);

  /// A keyword of one of the schemas, for a message. It must be there.
  const JsonValue& keyword(std::string_view name) const;
  bool has(std::string_view name) const;

  Schemas element(std::size_t index) const;
  Schemas member(std::string_view key, SchemaContext& source, Reading reading = Reading::narrow) const;

  Schemas parts;
  unsigned types = kAnyType;
  unsigned mentioned_types = 0;  ///< those that some keyword is about
  std::optional<std::vector<const JsonValue*>> constants;
  std::set<std::string> canonical_constants;

  std::vector<Bound> bounds;
  std::vector<const JsonValue*> multiples;

  CountRange length;
  std::vector<const JsonValue*> patterns;
  std::vector<const JsonValue*> formats;

  CountRange elements;
  std::vector<ElementRules> element_rules;
  std::size_t prefix_size = 0;
  const JsonValue* unique = nullptr;

  CountRange members;
  std::vector<MemberRules> member_rules;
  std::vector<std::string_view> required;
  std::vector<std::string_view>
      tags;  ///< discriminators: Pydantic needs them even where they are not required
  Schemas names;
};

/// The key that tells the options of `schema` apart, if it names one.
const JsonValue* discriminator_of(const JsonValue& schema);

/// Whether `schema` has a keyword that a MergedSchema would look at.
bool shapes_values(const JsonValue& schema);

/// Checks each keyword of `schema`, and narrows `shape` by it.
void add_keywords(MergedSchema& shape, const JsonValue& schema, SchemaContext& source);

/// True of annotations, references and unions.
bool leaves_shape_alone(std::string_view keyword);

}  // namespace fovea::schema
