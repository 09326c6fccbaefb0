#pragma once

#include <optional>
#include <set>
#include <string>

#include "fovea/types/generation.h"
#include "server/api/field.h"
#include "server/api/json.h"

// The form that a request wants its answer in: a schema, a grammar or tool calls.

namespace fovea::server {

/// A schema that cannot be enforced is a 400 that names the field.
Grammar read_schema(const Field& schema);

/// From `response_format`, `json_schema` or `grammar`. `usual` holds if the body has none of them.
std::optional<Grammar> read_grammar(const Field& body, const std::optional<Grammar>& usual);

/// A request's tools, in whichever API's form they came.
class ToolList {
 public:
  /// `function` holds the name, the description and `strict`.
  void add(const Field& function, const Field& parameters);

  bool empty() const { return names_.empty(); }
  /// Refuses a name that no tool has.
  const std::string& known_name(const Field& name) const;

  /// For Prompt::tools.
  std::string json() const { return empty() ? "" : tools_.text(); }

 private:
  std::set<std::string> names_;
  Json tools_ = Json::array();
};

ToolList read_chat_tools(const Field& body);

/// From `tool_choice` and `parallel_tool_calls`, in the form of either of OpenAI's APIs. Unset if no tool may
/// be called.
std::optional<ToolChoice> read_tool_choice(const Field& body, const ToolList& tools);

}  // namespace fovea::server
