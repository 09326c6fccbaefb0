#include "server/common/request/template_variables.h"

#include <map>

#include "server/common/json.h"

namespace fovea::server {

Thinking read_effort(const Field& effort) {
  if (!effort) return {};
  return {.is_on = effort.text() != "none", .effort = effort.text()};
}

std::string template_variables_of(const Field& body, const Thinking& thinking, const std::string& defaults) {
  std::map<std::string, std::string> merged;
  const auto merge = [&](const Field& source) {
    for (const auto& [name, value] : source.members()) merged[name] = value.json();
  };
  if (!defaults.empty()) merge(Field::parse(defaults));
  if (thinking.is_on) merged["enable_thinking"] = Json(*thinking.is_on).text();
  if (thinking.effort) merged["reasoning_effort"] = Json(*thinking.effort).text();
  if (thinking.budget) merged["thinking_budget"] = Json(*thinking.budget).text();
  merge(body["chat_template_kwargs"]);

  Json object = Json::object();
  for (const auto& [name, value] : merged) object.add(name, Json::verbatim(value));
  return merged.empty() ? "" : object.text();
}

}  // namespace fovea::server
