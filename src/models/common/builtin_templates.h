#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace fovea {

/// A chat template that a family brings, for files that have none and for ModelOptions::chat_template.
struct BuiltinTemplate {
  std::string_view name;
  std::string source;
};

/// Jinja source as it is, or the source of any family's built-in template of this name.
/// Fails, listing the names, on text that has no Jinja tag and is none of them.
std::string template_source(std::string_view source_or_name);

/// Writes a message's string or parts, with `image` for each image.
constexpr std::string_view kShowMacro = R"({% macro show(turn, image='', trims=false) %}
{% for part in ([{'text': turn.content}] if turn.content is string else turn.content) %}
{{ image if part.type == 'image' else (part.text | trim if trims else part.text) -}}
{% endfor %}
{% endmacro %}
)";

/// Opens a loop over the turns of a format that has no system turn and no two turns of one role in a row.
constexpr std::string_view kAlternatingTurns =
    R"({% set has_system = messages[0].role == 'system' and messages | length > 1 %}
{% for turn in messages[1 if has_system else 0:] %}
{% if turn.role != loop.cycle('user', 'assistant') %}
{{ raise_exception('the user and the assistant must take turns') }}
{% endif %}
)";

inline std::string joined(std::initializer_list<std::string_view> pieces) {
  return fmt::to_string(fmt::join(pieces, ""));
}

}  // namespace fovea
