#include "models/qwen/qwen.h"

namespace fovea::qwen {
namespace {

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

constexpr std::string_view kQwenReasoning = R"({% if add_generation_prompt %}
<think>
{{ '' if enable_thinking else '\n</think>\n\n' -}}
{% endif %})";

}  // namespace

std::vector<BuiltinTemplate> builtin_templates() {
  return {
      {"chatml", R"({% for turn in messages %}
<|im_start|>{{ turn.role }}
{{ turn.content }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %})"},

      {"qwen2.5-vl", joined({kShowMacro, kQwenDefaultSystem, kQwenTurns})},

      {"qwen3-vl", joined({kShowMacro, kQwenTurns})},

      {"qwen3.5", joined({kShowMacro, kQwenTurns, kQwenReasoning})},
  };
}

}  // namespace fovea::qwen
