#include "models/pixtral/pixtral.h"

namespace fovea::pixtral {
namespace {

/// Mistral's turns from version 7 on. The tools come before the last question.
constexpr std::string_view kMistralTurns = R"({% set question = namespace(last=0) %}
{% for turn in messages %}
{% if turn.role == 'user' %}{% set question.last = loop.index0 %}{% endif %}
{% endfor %}
<s>{% for turn in messages %}
{% if tools and loop.index0 == question.last %}
[AVAILABLE_TOOLS]{{ tools | tojson }}[/AVAILABLE_TOOLS]{% endif %}
{% if turn.role == 'system' %}
[SYSTEM_PROMPT]{{ show(turn) }}[/SYSTEM_PROMPT]{% elif turn.role == 'user' %}
[INST]{{ show(turn, '[IMG]') }}[/INST]{% elif turn.role == 'tool' %}
{{ raise_exception('the id of a call must have nine characters') if turn.tool_call_id | length != 9 -}}
[TOOL_RESULTS]{{ turn.tool_call_id }}[TOOL_CONTENT]{{ show(turn) }}[/TOOL_RESULTS]{% elif turn.role == 'assistant' %}
{{ show(turn) }}{% for call in turn.tool_calls %}{{ show_call(call, loop.first, loop.last) }}{% endfor %}</s>{% endif %}
{% endfor %})";

/// From version 13 on, the tools follow the first system message, and calls have no ids. A lone image goes
/// before its text.
constexpr std::string_view kMistralV13 = R"({% macro show(parts) %}
{% for part in ([{'text': parts}] if parts is string else parts) %}
{% if part.type == 'thinking' %}
[THINK]{{ part.thinking }}[/THINK]{% else %}
{{ '[IMG]' if part.type == 'image' else part.text }}{% endif %}
{% endfor %}
{% endmacro %}
<s>{% for turn in messages %}
{% if turn.role == 'system' %}
[SYSTEM_PROMPT]{{ show(turn.content) }}[/SYSTEM_PROMPT]{% endif %}
{% if tools and loop.first %}
[AVAILABLE_TOOLS]{{ tools | tojson }}[/AVAILABLE_TOOLS]{% endif %}
{% if turn.role == 'user' %}
{% set is_pair = turn.content is not string and turn.content | length == 2 %}
[INST]{{ show(turn.content | sort(attribute='type') if is_pair else turn.content) }}[/INST]{% elif turn.role == 'tool' %}
[TOOL_RESULTS]{{ show(turn.content) }}[/TOOL_RESULTS]{% elif turn.role == 'assistant' %}
{{ show(turn.content) }}{% for call in turn.tool_calls %}
[TOOL_CALLS]{{ call.function.name }}[ARGS]{{ call.function.arguments | tojson }}{% endfor %}</s>{% endif %}
{% endfor %})";

}  // namespace

std::vector<BuiltinTemplate> builtin_templates() {
  return {
      {"mistral-v3", joined({"<s>", kAlternatingTurns, R"({% if turn.role == 'user' %}
[INST] {{ messages[0].content + '\n\n' if has_system and loop.last }}{{ turn.content + '[/INST]' -}}
{% else %}
{{ ' ' + turn.content.strip() }}</s>{% endif %}
{% endfor %})"})},

      {"mistral-v7-tekken", joined({kShowMacro, R"({% macro show_call(call, first, last) %}
{{ '[TOOL_CALLS][' if first else ', ' }}{{ (call.function | tojson)[:-1] }}, "id": "{{ call.id }}"}{{ ']' if last -}}
{% endmacro %}
)",
                                    kMistralTurns})},

      {"mistral-v11", joined({kShowMacro, R"({% macro show_call(call, first, last) %}
[TOOL_CALLS]{{ call.function.name }}[CALL_ID]{{ call.id }}[ARGS]{{ call.function.arguments | tojson -}}
{% endmacro %}
)",
                              kMistralTurns})},

      {"mistral-v13", std::string(kMistralV13)},

      {"pixtral", joined({kShowMacro, "<s>", kAlternatingTurns, R"({% if turn.role == 'user' %}
[INST]{{ show(messages[0]) ~ '\n\n' if has_system and loop.last }}{{ show(turn, '[IMG]') }}[/INST]{% else %}
{{ show(turn, '[IMG]') }}</s>{% endif %}
{% endfor %})"})},
  };
}

}  // namespace fovea::pixtral
