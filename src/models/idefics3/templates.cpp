#include "models/idefics3/idefics3.h"

namespace fovea::idefics3 {

std::vector<BuiltinTemplate> builtin_templates() {
  return {
      {"smolvlm", R"(<|im_start|>{% for turn in messages %}
{{ turn.role | capitalize }}:{{ ' ' if turn.content[0].type != 'image' -}}
{% for part in turn.content %}{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}
<end_of_utterance>
{% endfor %}
{% if add_generation_prompt %}Assistant:{% endif %})"},
  };
}

}  // namespace fovea::idefics3
