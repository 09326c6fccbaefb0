#include "models/gemma3/gemma3.h"

namespace fovea::gemma3 {

std::vector<BuiltinTemplate> builtin_templates() {
  return {
      {"gemma", joined({kShowMacro, "{{ bos_token }}", kAlternatingTurns,
                        R"(<start_of_turn>{{ loop.cycle('user', 'model') }}
{{ show(messages[0], '<start_of_image>') ~ '\n\n' if has_system and loop.first -}}
{{ show(turn, '<start_of_image>', true) }}<end_of_turn>
{% endfor %}
{% if add_generation_prompt %}
<start_of_turn>model
{% endif %})"})},
  };
}

}  // namespace fovea::gemma3
