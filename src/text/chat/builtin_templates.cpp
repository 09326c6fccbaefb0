#include "text/chat/builtin_templates.h"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "base/error.h"
#include "text/utf8.h"

namespace fovea {
namespace {

struct Builtin {
  std::string_view name;
  std::string_view source;
};

constexpr std::array<Builtin, 5> kBuiltins{{
    {"chatml", R"({% for turn in messages %}
<|im_start|>{{ turn.role }}
{{ turn.content }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %})"},

    {"gemma", R"({% set has_system = messages[0].role == 'system' and messages | length > 1 %}
{{ bos_token -}}
{% for turn in messages[1 if has_system else 0:] %}
{% if turn.role != loop.cycle('user', 'assistant') %}
{{ raise_exception('the user and the assistant must take turns') }}
{% endif %}
<start_of_turn>{{ loop.cycle('user', 'model') }}
{{ messages[0].content ~ '\n\n' if has_system and loop.first }}{{ turn.content | trim }}<end_of_turn>
{% endfor %}
{% if add_generation_prompt %}
<start_of_turn>model
{% endif %})"},

    {"phi3", R"({% for turn in messages %}
<|{{ turn.role }}|>
{{ turn.content }}<|end|>
{% endfor %}
{% if add_generation_prompt %}
<|assistant|>
{% endif %})"},

    {"phi4", R"({% for turn in messages %}<|{{ turn.role }}|>{{ turn.content }}<|end|>{% endfor %}
{% if add_generation_prompt %}<|assistant|>{% endif %})"},

    {"smolvlm", R"(<|im_start|>{% for turn in messages %}
{{ turn.role | capitalize }}:{{ ' ' if turn.content[0].type != 'image' -}}
{% for part in turn.content %}{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}
<end_of_utterance>
{% endfor %}
{% if add_generation_prompt %}Assistant:{% endif %})"},
}};

}  // namespace

std::string_view template_source(std::string_view source_or_name) {
  for (const std::string_view tag : {"{{", "{%"}) {
    if (source_or_name.find(tag) != std::string_view::npos) return source_or_name;
  }
  std::vector<std::string_view> names;
  for (const Builtin& builtin : kBuiltins) {
    if (builtin.name == source_or_name) return builtin.source;
    names.push_back(builtin.name);
  }
  fail("the chat template {} is neither Jinja source nor one of {}", excerpt(source_or_name),
       fmt::join(names, ", "));
}

}  // namespace fovea
