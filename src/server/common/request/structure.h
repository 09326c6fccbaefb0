#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "fovea/types/generation.h"
#include "server/common/call.h"
#include "server/common/field.h"
#include "server/common/json.h"

// The form that a request wants its answer in: a schema, a grammar or tool calls.

namespace fovea::server {

/// Compiles a request's schemas and grammars through the model's cache.
class GrammarReader {
 public:
  GrammarReader(const Call& call, const Field& body) : call_(call), body_(body) {}

  /// A schema that cannot be enforced is a 400 that names the field.
  Grammar schema(const Field& field) const;

  /// From `response_format`, `json_schema` or `grammar`. `usual` holds if the body has none of them.
  std::optional<Grammar> of_body(const std::optional<Grammar>& usual) const;

 private:
  Grammar compiled(const Field& field, Notation notation, std::string source) const;
  std::optional<Grammar> response_format(const Field& format) const;

  const Call& call_;
  const Field& body_;
};

inline constexpr std::size_t kMostTools = 1024;

void check_tool_name(const Field& name);

/// A tool, as the model is told of it.
struct Function {
  Field source;  ///< where in the request it stood
  std::string name;
  std::optional<std::string> description;
  std::string parameters;  ///< a JSON schema, or empty
  bool is_strict = false;

  void add_to_description(const std::string& paragraph);
};

/// `function` holds the name, the description and `strict`.
Function read_function(const Field& function, const Field& parameters);

/// For Call::add_notice, about a tool that only its maker's servers or models know.
std::string left_out_notice(const Field& tool);

/// A request's tools, in whichever API's form they came.
class ToolList {
 public:
  void add(const Function& function);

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

using ChosenName = std::function<std::string(const Field& tool)>;

/// From `tool_choice` and `parallel_tool_calls`, in the form of either of OpenAI's APIs. Unset if no tool may
/// be called. `name_of` gives the model's name for a tool that is chosen.
std::optional<ToolChoice> read_tool_choice(const Field& body, const ToolList& tools,
                                           const ChosenName& name_of);
std::optional<ToolChoice> read_chat_tool_choice(const Field& body, const ToolList& tools);

}  // namespace fovea::server
