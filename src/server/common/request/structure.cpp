#include "server/common/request/structure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "fovea/types/error.h"

namespace fovea::server {
namespace {

constexpr std::size_t kLongestName = 256;

/// A chat wraps in `key` what the Responses API has beside the type.
Field unwrapped(const Field& field, std::string_view key) {
  return field[key] ? field[key] : field;
}

ToolChoice read_allowed_tools(const Field& allowed, const ChosenName& name_of) {
  ToolChoice choice{.must_call = allowed["mode"].one_of({"auto", "required"}, "auto") == "required"};
  for (const Field& tool : allowed["tools"].items(kMostTools)) choice.names.push_back(name_of(tool));
  if (choice.names.empty()) allowed["tools"].refuse("must name a tool");
  return choice;
}

Grammar compile_field(const Call& call, const Field& body, const Field& field, Notation notation,
                      std::string source) {
  const std::string salt = call.cache_salt(body);
  try {
    return call.service.model.cached_grammar(notation, std::move(source), salt, call.exchange.stop());
  } catch (const Error& error) {
    if (!is_bad_input(error)) throw;
    field.refuse("cannot be used: " + client_message(error));
  }
}

}  // namespace

// The model would refuse these names too, but only after the wait for a slot.
void check_tool_name(const Field& name) {
  if (name.text().empty()) name.refuse("is empty");
  const auto is_unfit = [](unsigned char byte) {
    return byte < ' ' || byte == '"' || byte == '\\' || byte == '{';
  };
  if (std::ranges::any_of(name.short_text(kLongestName), is_unfit))
    name.refuse("holds a quote, backslash, brace or control character");
}

Grammar read_schema(const Call& call, const Field& body, const Field& field) {
  if (!field.is_object() && !field.is_flag()) field.refuse("must be a JSON schema");
  return compile_field(call, body, field, Notation::json_schema, field.json());
}

std::optional<Grammar> read_response_format(const Call& call, const Field& body, const Field& format,
                                            bool is_nested) {
  const Field type = format["type"];
  if (!format || type.one_of({"text", "json_object", "json_schema"}) == "text") return std::nullopt;
  // llama-server takes the schema beside the type in a chat too.
  const Field schema = is_nested && !format["schema"] ? format["json_schema"]["schema"] : format["schema"];
  if (type.text() == "json_object" && !format["schema"]) return Grammar::any_json_object();
  return read_schema(call, body, schema);
}

std::optional<Grammar> read_grammar(const Call& call, const Field& body,
                                    const std::optional<Grammar>& usual) {
  std::optional<Grammar> grammar =
      read_response_format(call, body, body["response_format"], /*is_nested=*/true);
  const auto require_no_other = [&](const Field& field) {
    if (grammar) field.refuse("is one too many: send one of response_format, json_schema and grammar");
  };
  if (const Field field = body["json_schema"]) {
    require_no_other(field);
    grammar = read_schema(call, body, field);
  }
  if (const Field gbnf = body["grammar"]; !gbnf.text_or("").empty()) {
    require_no_other(gbnf);
    grammar = compile_field(call, body, gbnf, Notation::gbnf, gbnf.text());
  }
  return grammar || body["response_format"] ? grammar : usual;
}

void ToolFunction::add_to_description(const std::string& paragraph) {
  description = description && !description->empty() ? *description + "\n\n" + paragraph : paragraph;
}

ToolFunction read_function(const Field& function, const Field& parameters) {
  check_tool_name(function["name"]);
  if (parameters && !parameters.is_object()) parameters.refuse("must be a JSON schema");
  const Field description = function["description"];
  return {function, function["name"].text(), description ? std::optional(description.text()) : std::nullopt,
          parameters ? parameters.json() : "", function["strict"].flag_or(false)};
}

std::string left_out_notice(const Field& tool) {
  // The log holds no words of a request, so only these are repeated.
  constexpr std::array<std::string_view, 12> kKinds = {
      "web_search",       "web_fetch",        "file_search",    "tool_search",
      "image_generation", "code_interpreter", "code_execution", "mcp",
      "computer",         "local_shell",      "shell",          "apply_patch"};
  const auto* kind = std::ranges::find_if(
      kKinds, [&](std::string_view stem) { return tool["type"].text().starts_with(stem); });
  return fmt::format("{}{} is left out: the server has no built-in tools", tool.name(),
                     kind == kKinds.end() ? "" : fmt::format(" ({})", *kind));
}

void ToolList::add(const ToolFunction& function) {
  if (!names_.insert(function.name).second)
    function.source["name"].refuse("is also the name of an earlier tool");
  if (names_.size() > kMostTools)
    function.source.refuse(fmt::format("is beyond the limit of {} tools", kMostTools));

  Json described = Json::object({{"name", function.name}});
  if (function.description) described.add("description", *function.description);
  if (!function.parameters.empty()) described.add("parameters", Json::verbatim(function.parameters));
  if (function.is_strict) described.add("strict", true);
  tools_.push(Json::object({{"type", "function"}, {"function", described}}));
}

const std::string& ToolList::known_name(const Field& name) const {
  if (!names_.contains(name.text())) name.refuse("is not the name of any of the tools");
  return name.text();
}

ToolList read_chat_tools(const Field& body) {
  ToolList tools;
  for (const Field& tool : body["tools"].items(kMostTools)) {
    tool["type"].one_of({"function"}, "function");
    tools.add(read_function(tool["function"], tool["function"]["parameters"]));
  }
  return tools;
}

std::optional<ToolChoice> read_tool_choice(const Field& body, const ToolList& tools,
                                           const ChosenName& name_of) {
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
    choice = read_allowed_tools(unwrapped(field, "allowed_tools"), name_of);
  } else {
    // As with OpenAI, a named function is called exactly once.
    return ToolChoice{.must_call = true, .may_call_several = false, .names = {name_of(field)}};
  }
  choice.may_call_several = body["parallel_tool_calls"].flag_or(true);
  return choice;
}

std::optional<ToolChoice> read_chat_tool_choice(const Field& body, const ToolList& tools) {
  return read_tool_choice(body, tools, [&](const Field& tool) {
    tool["type"].one_of({"function"}, "function");
    return tools.known_name(unwrapped(tool, "function")["name"]);
  });
}

}  // namespace fovea::server
