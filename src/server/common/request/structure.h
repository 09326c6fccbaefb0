#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "fovea/types/generation.h"
#include "server/common/call.h"
#include "server/common/field.h"
#include "server/common/json.h"

// Reads structured-output fields: schemas, grammars and tools.

namespace fovea::server {

/// Compiles `field` through the model's grammar cache. A schema that cannot be enforced is a 400.
Grammar read_schema(const Call& call, const Field& body, const Field& field);

/// A chat's `response_format`, whose schema `is_nested` in `json_schema`, or the Responses API's
/// `text.format`.
std::optional<Grammar> read_response_format(const Call& call, const Field& body, const Field& format,
                                            bool is_nested);

/// From `response_format`, `json_schema` or `grammar`. Returns `usual` if the body has none of them.
std::optional<Grammar> read_grammar(const Call& call, const Field& body, const std::optional<Grammar>& usual);

inline constexpr std::size_t kMostTools = 1024;

void check_tool_name(const Field& name);

/// A tool definition, as the chat template gets it.
struct ToolFunction {
  Field source;  ///< where in the request it stood
  std::string name;
  std::optional<std::string> description;
  std::string parameters;  ///< a JSON schema, or empty
  bool is_strict = false;

  void add_to_description(const std::string& paragraph);
};

/// `function` holds the name, the description and `strict`.
ToolFunction read_function(const Field& function, const Field& parameters);

/// For Call::add_notice, about a hosted tool such as web search.
std::string left_out_notice(const Field& tool);

/// A request's tools, in whichever API's form they came.
class ToolList {
 public:
  void add(const ToolFunction& function);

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
