#include "server/responses/responses_tools.h"

#include <fmt/core.h>

#include <set>
#include <vector>

#include "server/common/request/prompt_reader.h"

namespace fovea::server {
namespace {

constexpr const char* kFreeTextParameters =
    R"({"type":"object","properties":{"input":{"type":"string"}},"required":["input"],"additionalProperties":false})";

struct OfferedTool {
  ClientTool tool;
  ToolFunction function;
};

ToolFunction read_custom_tool(const Field& tool) {
  ToolFunction function = read_function(tool, tool["parameters"]);
  function.parameters = kFreeTextParameters;
  if (const Field grammar = tool["format"]["definition"])
    function.add_to_description("Its input follows this grammar:\n" + grammar.text());
  return function;
}

ToolFunction read_tool_search(const Field& tool) {
  const Field parameters = tool["parameters"];
  if (parameters && !parameters.is_object()) parameters.refuse("must be a JSON schema");
  return {tool, kToolSearch, tool["description"].text_or("Finds more tools."),
          parameters ? parameters.json() : ""};
}

class ToolGatherer {
 public:
  explicit ToolGatherer(Call& call) : call_(call) {}

  /// A search may find a tool again, so only those of the body's own `tools` must differ.
  void add_all(const Field& tools, bool may_repeat) {
    may_repeat_ = may_repeat;
    for (const Field& tool : tools.items()) {
      if (tool["type"].text() == "namespace") {
        add_group(tool);
      } else {
        add(tool, "");
      }
    }
  }

  std::vector<OfferedTool> offered;

 private:
  void add_group(const Field& group) {
    check_tool_name(group["name"]);
    const std::string name = group["name"].text();
    const std::size_t first = offered.size();
    for (const Field& tool : group["tools"].items()) add(tool, name);
    // A group's description may be pages long, so it is given once.
    const std::string description = group["description"].text_or("");
    for (std::size_t index = first; index < offered.size(); ++index) {
      offered[index].function.add_to_description(fmt::format(
          "Part of {}{}", name, index == first && !description.empty() ? ": " + description : "."));
    }
  }

  void add(const Field& tool, const std::string& group) {
    using enum ClientTool::Kind;
    const std::string type = tool["type"].text();
    if (type == "function") {
      offer(function, read_function(tool, tool["parameters"]), group);
    } else if (type == "custom") {
      offer(custom, read_custom_tool(tool), group);
    } else if (type == kToolSearch && tool["execution"].equals(R"("client")")) {
      offer(search, read_tool_search(tool), group);
    } else if (type != kToolSearch && (tool["parameters"] || tool["tools"])) {
      tool["type"].refuse("must be function or custom, or a namespace of those");
    } else {
      call_.add_notice(left_out_notice(tool));
    }
  }

  void offer(ClientTool::Kind kind, ToolFunction function, const std::string& group) {
    if (!seen_.emplace(group, function.name).second && may_repeat_) return;
    if (offered.size() == kMostTools)
      function.source.refuse(fmt::format("is beyond the limit of {} tools", kMostTools));
    ClientTool tool{kind, function.name, group};
    offered.push_back({std::move(tool), std::move(function)});
  }

  Call& call_;
  std::set<std::pair<std::string, std::string>> seen_;
  bool may_repeat_ = false;
};

}  // namespace

ResponsesTools::ResponsesTools(const Field& body, Call& call) {
  ToolGatherer gatherer(call);
  gatherer.add_all(body["tools"], /*may_repeat=*/false);
  const Field input = body["input"];
  for (const Field& item : input.is_array() ? input.items(kMostMessages) : std::vector<Field>()) {
    const std::string type = item["type"].text_or("");
    if (type == "additional_tools" || type == "tool_search_output")
      gatherer.add_all(item["tools"], /*may_repeat=*/true);
  }

  std::map<std::string, int> uses;
  for (const OfferedTool& offered : gatherer.offered) ++uses[offered.tool.name];
  for (auto& [tool, function] : gatherer.offered) {
    if (!tool.group.empty() && uses[tool.name] > 1) function.name = tool.group + "__" + tool.name;
    list_.add(function);
    model_names_[{tool.group, tool.name}] = function.name;
    by_model_name_[function.name] = std::move(tool);
  }
}

std::string ResponsesTools::model_name(const std::string& name, const std::string& group) const {
  const auto found = model_names_.find({group, name});
  return found == model_names_.end() ? name : found->second;
}

std::string ResponsesTools::chosen_name(const Field& choice) const {
  const Field type = choice["type"];
  if (type.text_or("function") != "function" && type.text() != "custom")
    type.refuse("must be function or custom: the server has no built-in tools");
  std::string name = model_name(choice["name"].text(), choice["namespace"].text_or(""));
  const auto found = by_model_name_.find(name);
  if (found == by_model_name_.end() ||
      choice["namespace"].text_or(found->second.group) != found->second.group)
    choice["name"].refuse("is not the name of any of the tools, or needs its namespace");
  return name;
}

}  // namespace fovea::server
