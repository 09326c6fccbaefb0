#include "constraints/schema/schema.h"

#include "constraints/schema/call_notations.h"
#include "constraints/schema/compiler.h"

namespace fovea {
namespace schema {
namespace {

std::size_t count_values(const JsonValue& value) {
  std::size_t count = 1;
  for (const JsonValue* item : value.items) count += count_values(*item);
  return count;
}

}  // namespace

void require_schema_size(std::size_t bytes) {
  if (bytes > kMostBytes) fail("the schema has {} bytes, and the limit is {}", bytes, kMostBytes);
}

Node add_json_object(grammar::GrammarBuilder& builder, const JsonValue& schema, Unsupported unsupported,
                     ArgumentNotation notation) {
  static const JsonDocument objects(R"({"type": "object"})");
  if (count_values(schema) > kMostValues) fail("the schema holds more than {} values", kMostValues);
  SchemaContext source(unsupported);
  return Compiler(builder, source)
      .run({&schema, &objects.root()}, *syntax_of(notation, builder, source.budget()));
}

}  // namespace schema

Grammar Grammar::from_json_schema(std::string_view schema) {
  schema::require_schema_size(schema.size());
  const JsonDocument document(
      schema, "the schema",
      {.levels = schema::kMostLevels, .values = schema::kMostValues, .allows_repeated_keys = false});
  grammar::GrammarBuilder builder;
  schema::SchemaContext source(schema::Unsupported::refuse);
  schema::JsonSyntax syntax(builder, source.budget());
  return builder.finish(schema::Compiler(builder, source).run({&document.root()}, syntax));
}

Grammar Grammar::any_json_object() {
  static const Grammar objects = from_json_schema(R"({"type": "object"})");
  return objects;
}

}  // namespace fovea
