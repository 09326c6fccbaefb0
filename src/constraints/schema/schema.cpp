#include "constraints/schema/schema.h"

#include "constraints/schema/compiler.h"

namespace fovea {
namespace schema {

Node add_json_value(grammar::Builder& builder, std::string_view schema, Unsupported unsupported) {
  Source source(schema, unsupported);
  return Compiler(builder, source).run({&source.root()});
}

Node add_json_object(grammar::Builder& builder, std::string_view schema, Unsupported unsupported) {
  static const Document objects(R"({"type": "object"})");
  Source source(schema, unsupported);
  return Compiler(builder, source).run({&source.root(), &objects.root()});
}

}  // namespace schema

Grammar Grammar::from_json_schema(std::string_view schema) {
  grammar::Builder builder;
  return builder.finish(schema::add_json_value(builder, schema));
}

Grammar Grammar::any_json_object() {
  static const Grammar objects = from_json_schema(R"({"type": "object"})");
  return objects;
}

}  // namespace fovea
