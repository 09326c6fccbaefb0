#include "server/api/request/structure.h"

#include <fmt/core.h>

#include <algorithm>

#include "fovea/types/error.h"

namespace fovea::server {
namespace {

constexpr std::size_t kMostTools = 1024;
constexpr std::size_t kLongestName = 256;

Grammar compiled(const Field& field, Grammar (*compile)(std::string_view), std::string_view source) {
  try {
    return compile(source);
  } catch (const Error& error) {
    field.refuse(fmt::format("cannot be used: {}", error.what()));
  }
}

/// llama-server also takes the schema beside the type.
std::optional<Grammar> read_response_format(const Field& format) {
  const Field type = format["type"];
  if (!format || type.text() == "text") return std::nullopt;
  if (type.text() != "json_object" && type.text() != "json_schema")
    type.refuse("must be text, json_object or json_schema");
  if (const Field schema = format["schema"]) return read_schema(schema);
  return type.text() == "json_object" ? Grammar::any_json_object()
                                      : read_schema(format["json_schema"]["schema"]);
}

/// A chat wraps in `key` what the Responses API has beside the type.
Field unwrapped(const Field& field, std::string_view key) {
  return field[key] ? field[key] : field;
}

const std::string& chosen_name(const Field& tool, const ToolList& tools) {
  if (const Field type = tool["type"]; type.text_or("function") != "function")
    type.refuse("must be function");
  return tools.known_name(unwrapped(tool, "function")["name"]);
}

ToolChoice read_allowed_tools(const Field& allowed, const ToolList& tools) {
  const Field mode = allowed["mode"];
  ToolChoice choice{.must_call = mode.text_or("auto") == "required"};
  if (!choice.must_call && mode.text_or("auto") != "auto") mode.refuse("must be auto or required");
  for (const Field& tool : allowed["tools"].items(kMostTools))
    choice.names.push_back(chosen_name(tool, tools));
  if (choice.names.empty()) allowed["tools"].refuse("must name a tool");
  return choice;
}

/// The model would refuse these names too, but only after the wait for a slot.
void check_tool_name(const Field& name) {
  if (name.text().empty()) name.refuse("is empty");
  if (name.text().size() > kLongestName) name.refuse(fmt::format("is longer than {} bytes", kLongestName));
  const auto is_unfit = [](unsigned char byte) {
    return byte < ' ' || byte == '"' || byte == '\\' || byte == '{';
  };
  if (std::ranges::any_of(name.text(), is_unfit))
    name.refuse("holds a quote, backslash, brace or control character");
}

}  // namespace

Grammar read_schema(const Field& schema) {
  if (!schema.is_object() && !schema.is_flag()) schema.refuse("must be a JSON schema");
  return compiled(schema, Grammar::from_json_schema, schema.json());
}

std::optional<Grammar> read_grammar(const Field& body, const std::optional<Grammar>& usual) {
  std::optional<Grammar> grammar = read_response_format(body["response_format"]);
  const auto require_no_other = [&](const Field& field) {
    if (grammar) field.refuse("is one too many: send one of response_format, json_schema and grammar");
  };
  if (const Field schema = body["json_schema"]) {
    require_no_other(schema);
    grammar = read_schema(schema);
  }
  if (const Field gbnf = body["grammar"]; !gbnf.text_or("").empty()) {
    require_no_other(gbnf);
    grammar = compiled(gbnf, Grammar::from_gbnf, gbnf.text());
  }
  return grammar || body["response_format"] ? grammar : usual;
}

void ToolList::add(const Field& function, const Field& parameters) {
  const Field name = function["name"];
  check_tool_name(name);
  if (!names_.insert(name.text()).second) name.refuse("is also the name of an earlier tool");
  if (names_.size() > kMostTools) function.refuse(fmt::format("is beyond the limit of {} tools", kMostTools));
  if (parameters && !parameters.is_object()) parameters.refuse("must be a JSON schema");

  Json described = Json::object({{"name", name.text()}});
  if (const Field description = function["description"]) described.add("description", description.text());
  if (parameters) described.add("parameters", Json::verbatim(parameters.json()));
  if (function["strict"].flag_or(false)) described.add("strict", true);
  tools_.push(Json::object({{"type", "function"}, {"function", described}}));
}

const std::string& ToolList::known_name(const Field& name) const {
  if (!names_.contains(name.text())) name.refuse("is not the name of any of the tools");
  return name.text();
}

ToolList read_chat_tools(const Field& body) {
  ToolList tools;
  for (const Field& tool : body["tools"].items(kMostTools)) {
    if (const Field type = tool["type"]; type.text_or("function") != "function")
      type.refuse("must be function");
    tools.add(tool["function"], tool["function"]["parameters"]);
  }
  return tools;
}

std::optional<ToolChoice> read_tool_choice(const Field& body, const ToolList& tools) {
  const Field field = body["tool_choice"];
  ToolChoice choice;
  if (!field.is_object()) {
    const std::string mode = field.text_or("auto");
    if (mode != "none" && mode != "auto" && mode != "required")
      field.refuse("must be none, auto, required or an object");
    choice.must_call = mode == "required";
    if (choice.must_call && tools.empty()) field.refuse("is required, but there are no tools");
    if (mode == "none" || tools.empty()) return std::nullopt;
  } else if (field["type"].equals(R"("allowed_tools")")) {
    choice = read_allowed_tools(unwrapped(field, "allowed_tools"), tools);
  } else {
    // As with OpenAI, a named function is called exactly once.
    return ToolChoice{.must_call = true, .may_call_several = false, .names = {chosen_name(field, tools)}};
  }
  choice.may_call_several = body["parallel_tool_calls"].flag_or(true);
  return choice;
}

}  // namespace fovea::server
