#pragma once

// Compiles JSON Schema to a grammar. Branches expands $ref, anyOf and allOf into alternatives. Each
// alternative is a MergedSchema, for which Compiler builds one grammar node for each JSON type. Strings and
// numbers go through a DFA (automaton.h), and JsonSyntax spells everything as JSON text, or as a tool call
// does (call_notations.h).

#include "base/json.h"
#include "chat/argument_notation.h"
#include "constraints/grammar/builder.h"

namespace fovea::schema {

/// What to do with a keyword that cannot be enforced.
enum class Unsupported : std::uint8_t { refuse, ignore };

/// Fails if a schema's text is too long.
void require_schema_size(std::size_t bytes);

/// The JSON objects that `schema` accepts, with bounded white space inside them and none around them.
/// `schema` must have no parent.
grammar::Node add_json_object(grammar::GrammarBuilder& builder, const JsonValue& schema,
                              Unsupported unsupported, ArgumentNotation notation = ArgumentNotation::json);

}  // namespace fovea::schema
