#pragma once

#include <string>

/// Short templates that write calls as published ones do, and refuse what those refuse.
namespace fovea::test {

inline const std::string kHermes =
    "{% if tools %}<tools>{{ tools | tojson }}</tools>{% endif %}"
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' }}"
    "{% if m.role == 'assistant' and loop.last %}{{ '<think>\\n' ~ m.reasoning_content ~ '\\n</think>\\n\\n' "
    "}}"
    "{% endif %}{{ '' + m.content }}"
    "{% for c in m.tool_calls %}{{ '\\n' if m.content or not loop.first }}"
    "{{ '<tool_call>\\n' + c.function | tojson + '\\n</tool_call>' }}{% endfor %}{{ '<|im_end|>\\n' }}{% "
    "endfor %}"
    "{{ '<|im_start|>assistant\\n' if add_generation_prompt }}";

inline const std::string kLlama =
    "{{ tools | tojson if tools }}{% for m in messages %}"
    "{% if m.tool_calls %}{{ raise_exception('one call') if m.tool_calls | length > 1 }}"
    R"(<|assistant|>{"name": "{{ m.tool_calls[0].function.name }}", )"
    R"("parameters": {{ m.tool_calls[0].function.arguments | tojson }}})"
    "{% elif m.role == 'tool' %}<|ipython|>{{ m.content | tojson }}"
    "{% else %}<|{{ m.role }}|>{{ '' + m.content }}{% endif %}<|eot_id|>{% endfor %}"
    "{{ '<|assistant|>' if add_generation_prompt }}";

/// `calls` writes m.tool_calls.
inline std::string mistral_with(const std::string& calls) {
  return "{% for m in messages if m.role != 'tool' and not m.tool_calls %}"
         "{{ raise_exception('take turns') if m.role != loop.cycle('user', 'assistant') }}{% endfor %}"
         "{{ '[AVAILABLE_TOOLS]' + tools | tojson + '[/AVAILABLE_TOOLS]' if tools }}{% for m in messages %}"
         "{% if m.role == 'user' %}[INST]{{ '' + m.content }}[/INST]"
         "{% elif m.role == 'tool' %}{{ raise_exception('nine') if m.tool_call_id | length != 9 }}"
         "[TOOL_RESULTS]{{ m.tool_call_id + ':' + m.content }}[/TOOL_RESULTS]"
         "{% elif m.tool_calls %}" +
         calls + "</s>{% else %}{{ '' + m.content }}</s>{% endif %}{% endfor %}";
}

inline const std::string kMistralList = mistral_with(
    R"([TOOL_CALLS][{% for c in m.tool_calls %}{{ (c.function | tojson)[:-1] }}, "id": "{{ c.id }}"})"
    "{{ ']' if loop.last else ', ' }}{% endfor %}");

inline const std::string kMistralArgs = mistral_with(
    "{{ m.content }}{% for c in m.tool_calls %}[TOOL_CALLS]{{ c.function.name }}[ARGS]"
    "{{ c.function.arguments | tojson }}{% endfor %}");

inline const std::string kMistralCallId = mistral_with(
    "{{ m.content }}{% for c in m.tool_calls %}[TOOL_CALLS]{{ c.function.name }}[CALL_ID]{{ c.id }}[ARGS]"
    "{{ c.function.arguments | tojson }}{% endfor %}");

}  // namespace fovea::test
