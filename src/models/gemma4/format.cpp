#include "models/common/template_format.h"
#include "models/gemma4/gemma4.h"

namespace fovea::gemma4 {
namespace {

constexpr std::string_view kImage = "<|image|>";

std::string expansion(const ImagePlan& plan) {
  std::string text = "<|image>";
  for (int row = 0; row < plan.tokens(); ++row) text += kImage;
  return text + "<image|>";
}

// After its calls, the model opens the place for their results.
FormatSettings text_settings(std::string_view chat_template) {
  return {.chosen_template = chat_template,
          .fallback_template = "gemma4",
          .stop_tokens = {"<eos>", "<turn|>", "<|tool_response>"}};
}

}  // namespace

std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template) {
  FormatSettings settings = text_settings(chat_template);
  settings.placeholder = kImage;
  settings.image_token = kImage;
  settings.expansion = expansion;
  settings.video = video_markup();
  settings.video_token = settings.video.placeholder;
  if (has_bidirectional_images(decoder_config(folder.config("config.json"))))
    settings.arrange = attend_both_ways;
  return std::make_unique<TemplateFormat>(folder, tokenizer, std::move(settings));
}

std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template) {
  return std::make_unique<TemplateFormat>(folder, tokenizer, text_settings(chat_template));
}

std::vector<BuiltinTemplate> builtin_templates() {
  return {{"gemma4", joined({kShowMacro, R"({{ bos_token }}{% for turn in messages %}
<|turn>{{ 'model' if turn.role == 'assistant' else turn.role }}
{{ show(turn, '<|image|>', true) }}<turn|>
{% endfor %}
{% if add_generation_prompt %}
<|turn>model
{% endif %})"})}};
}

}  // namespace fovea::gemma4
