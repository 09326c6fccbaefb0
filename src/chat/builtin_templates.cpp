#include "chat/builtin_templates.h"

#include <fmt/format.h>

#include <string>
#include <vector>

#include "base/error.h"
#include "base/utf8.h"

namespace fovea {
namespace {

struct Builtin {
  std::string_view name;
  std::string source;
};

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

constexpr std::string_view kQwenDefaultSystem = R"({% if messages[0].role != 'system' %}
<|im_start|>system
You are a helpful assistant.<|im_end|>
{% endif %})";

constexpr std::string_view kQwenTurns = R"({% for turn in messages %}
<|im_start|>{{ turn.role }}
{{ show(turn, '<|vision_start|><|image_pad|><|vision_end|>') }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %})";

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

std::string joined(std::initializer_list<std::string_view> pieces) {
  return fmt::to_string(fmt::join(pieces, ""));
}

std::vector<Builtin> builtins() {
  return {
      {"chatml", R"({% for turn in messages %}
<|im_start|>{{ turn.role }}
{{ turn.content }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %})"},

      {"gemma", joined({kShowMacro, "{{ bos_token }}", kAlternatingTurns,
                        R"(<start_of_turn>{{ loop.cycle('user', 'model') }}
{{ show(messages[0], '<start_of_image>') ~ '\n\n' if has_system and loop.first -}}
{{ show(turn, '<start_of_image>', true) }}<end_of_turn>
{% endfor %}
{% if add_generation_prompt %}
<start_of_turn>model
{% endif %})"})},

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

      {"phi3", R"({% for turn in messages %}
<|{{ turn.role }}|>
{{ turn.content }}<|end|>
{% endfor %}
{% if add_generation_prompt %}
<|assistant|>
{% endif %})"},

      {"phi4", R"({% for turn in messages %}<|{{ turn.role }}|>{{ turn.content }}<|end|>{% endfor %}
{% if add_generation_prompt %}<|assistant|>{% endif %})"},

      {"pixtral", joined({kShowMacro, "<s>", kAlternatingTurns, R"({% if turn.role == 'user' %}
[INST]{{ show(messages[0]) ~ '\n\n' if has_system and loop.last }}{{ show(turn, '[IMG]') }}[/INST]{% else %}
{{ show(turn, '[IMG]') }}</s>{% endif %}
{% endfor %})"})},

      {"qwen2.5-vl", joined({kShowMacro, kQwenDefaultSystem, kQwenTurns})},

      {"qwen3-vl", joined({kShowMacro, kQwenTurns})},

      {"smolvlm", R"(<|im_start|>{% for turn in messages %}
{{ turn.role | capitalize }}:{{ ' ' if turn.content[0].type != 'image' -}}
{% for part in turn.content %}{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}
<end_of_utterance>
{% endfor %}
{% if add_generation_prompt %}Assistant:{% endif %})"},
  };
}

}  // namespace

std::string_view template_source(std::string_view source_or_name) {
  for (const std::string_view tag : {"{{", "{%"}) {
    if (source_or_name.find(tag) != std::string_view::npos) return source_or_name;
  }
  static const std::vector<Builtin> kBuiltins = builtins();
  std::vector<std::string_view> names;
  for (const Builtin& builtin : kBuiltins) {
    if (builtin.name == source_or_name) return builtin.source;
    names.push_back(builtin.name);
  }
  fail("the chat template {} is neither Jinja source nor one of {}", excerpt(source_or_name),
       fmt::join(names, ", "));
}

}  // namespace fovea
