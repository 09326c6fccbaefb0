#pragma once

// The template variables that control reasoning: enable_thinking and reasoning_effort.

#include <array>
#include <bitset>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "chat/jinja/value.h"

namespace fovea {

/// The values of reasoning_effort in OpenAI's and Anthropic's APIs, in ascending order.
inline constexpr std::array<std::string_view, 7> kEfforts{"none", "minimal", "low", "medium",
                                                          "high", "xhigh",   "max"};

struct ThinkingTraits {
  std::bitset<kEfforts.size()> accepted_efforts;  ///< the template raises an error on the others
  bool has_switch = false;                        ///< enable_thinking changes the prompt
  bool is_off_by_default = false;
};

/// `render` gives the prompt for some question under more variables, or nothing if the template fails.
ThinkingTraits probe_thinking(const std::function<std::optional<std::string>(const jinja::Dict&)>& render);

/// Replaces an effort that the template refuses with the nearest that it accepts, or of two the higher.
/// Unless the variables say otherwise, `none` also turns thinking off, and any other effort turns it on.
jinja::Dict with_accepted_effort(jinja::Dict variables, const ThinkingTraits& traits);

bool is_thinking_off(const jinja::Dict& variables, const ThinkingTraits& traits);

}  // namespace fovea
