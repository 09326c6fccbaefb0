#include "models/phi3_v/phi3_v.h"

namespace fovea::phi3_v {

std::vector<BuiltinTemplate> builtin_templates() {
  return {
      {"phi3", R"({% for turn in messages %}
<|{{ turn.role }}|>
{{ turn.content }}<|end|>
{% endfor %}
{% if add_generation_prompt %}
<|assistant|>
{% endif %})"},

      {"phi4", R"({% for turn in messages %}<|{{ turn.role }}|>{{ turn.content }}<|end|>{% endfor %}
{% if add_generation_prompt %}<|assistant|>{% endif %})"},
  };
}

}  // namespace fovea::phi3_v
