#include "models/common/grid_rope.h"
#include "models/common/image_run.h"
#include "models/common/template_format.h"
#include "models/glm_ocr/glm_ocr.h"

namespace fovea::glm_ocr {
namespace {

constexpr std::string_view kImage = "<|image|>";

constexpr std::string_view kTurns = R"([gMASK]<sop>{% for turn in messages if turn.role != 'tool' %}
{{ {'system': '<|system|>', 'user': '<|user|>', 'assistant': '<|assistant|>'}[turn.role] }}
{{ show(turn, '<|begin_of_image|><|image|><|end_of_image|>') }}{% endfor %}
{% if add_generation_prompt %}
<|assistant|>
{% endif %})";

/// An answer usually ends by opening the user's next turn. The MTP layer's state resumes only at a snapshot,
/// so one is kept before each answer.
FormatSettings text_settings(std::string_view chat_template) {
  return {.chosen_template = chat_template,
          .fallback_template = "glm-ocr",
          .stop_tokens = {"<|user|>", "<|endoftext|>"},
          .message_start = "<|assistant|>"};
}

}  // namespace

std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template) {
  FormatSettings settings = text_settings(chat_template);
  settings.placeholder = "<|begin_of_image|><|image|><|end_of_image|>";
  settings.image_token = kImage;
  settings.expansion = image_run(kImage, "<|begin_of_image|>", "<|end_of_image|>");
  settings.arrange = spread_over_grid;
  return std::make_unique<TemplateFormat>(folder, tokenizer, std::move(settings));
}

std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template) {
  return std::make_unique<TemplateFormat>(folder, tokenizer, text_settings(chat_template));
}

std::vector<BuiltinTemplate> builtin_templates() {
  return {{"glm-ocr", joined({kShowMacro, kTurns})}};
}

std::vector<KnownConvention> ocr_conventions() {
  return {{.convention = {.prompt = "Text Recognition:",
                          .name = "glm-ocr",
                          .regions = {.table = "Table Recognition:", .formula = "Formula Recognition:"},
                          .reads_regions = true,
                          .sampling = {.repeat_penalty = 1.1F, .repeat_last_n = -1},
                          .page_side = kSideForRegions}}};
}

}  // namespace fovea::glm_ocr
