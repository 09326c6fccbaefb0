#include "chat/thinking.h"

#include <algorithm>

namespace fovea {
namespace {

constexpr std::string_view kSwitchVariable = "enable_thinking";
constexpr std::string_view kEffortVariable = "reasoning_effort";

std::pair<jinja::Value, jinja::Value> thinking_switch(bool is_on) {
  return {jinja::Value::markup(kSwitchVariable), jinja::Value::boolean(is_on)};
}

const jinja::Value* variable_named(const jinja::Dict& variables, std::string_view name) {
  return jinja::find_entry(variables, jinja::Value::markup(name));
}

}  // namespace

ThinkingTraits probe_thinking(const std::function<std::optional<std::string>(const jinja::Dict&)>& render) {
  using jinja::Value;
  const std::optional<std::string> off = render({thinking_switch(false)});
  ThinkingTraits traits{.has_switch = off != render({thinking_switch(true)}),
                        .is_off_by_default = off == render({})};
  for (std::size_t level = 0; level < kEfforts.size(); ++level) {
    traits.accepted_efforts[level] =
        render({thinking_switch(true), {Value::markup(kEffortVariable), Value::markup(kEfforts[level])}})
            .has_value();
  }
  return traits;
}

jinja::Dict with_accepted_effort(jinja::Dict variables, const ThinkingTraits& traits) {
  using jinja::Value;
  const Value* effort = variable_named(variables, kEffortVariable);
  if (effort == nullptr || !effort->is(Value::Type::string)) return variables;
  const auto asked = std::ranges::find(kEfforts, effort->as_string().str()) - kEfforts.begin();
  if (traits.has_switch && variable_named(variables, kSwitchVariable) == nullptr)
    variables.push_back(thinking_switch(asked != 0));
  if (asked == std::ssize(kEfforts) || traits.accepted_efforts[asked]) return variables;

  for (int distance = 1; distance < std::ssize(kEfforts); ++distance) {
    for (const auto level : {asked + distance, asked - distance}) {
      // Whoever asks for some reasoning never gets none.
      if (level <= 0 || level >= std::ssize(kEfforts) || !traits.accepted_efforts[level]) continue;
      jinja::set_entry(variables, Value::markup(kEffortVariable), Value::markup(kEfforts[level]));
      return variables;
    }
  }
  return variables;
}

bool is_thinking_off(const jinja::Dict& variables, const ThinkingTraits& traits) {
  const jinja::Value* is_on = variable_named(variables, kSwitchVariable);
  return traits.has_switch && (is_on != nullptr ? !is_on->is_true() : traits.is_off_by_default);
}

}  // namespace fovea
