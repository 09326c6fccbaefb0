#include "models/common/image_run.h"
#include "models/common/template_format.h"
#include "models/lighton_ocr/lighton_ocr.h"

namespace fovea::lighton_ocr {
namespace {

constexpr std::string_view kImage = "<|image_pad|>";

constexpr std::string_view kTurns = R"({% if messages[0].role != 'system' %}
<|im_start|>system<|im_end|>
{% endif %}
{% for turn in messages %}
<|im_start|>{{ turn.role }}
{{ show(turn, '<|image_pad|>') }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %})";

}  // namespace

std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template) {
  // The processor's settings name tokens for the ends of rows, but the model was trained without them.
  return std::make_unique<TemplateFormat>(folder, tokenizer,
                                          FormatSettings{.chosen_template = chat_template,
                                                         .fallback_template = "lightonocr",
                                                         .stop_tokens = {"<|im_end|>", "<|endoftext|>"},
                                                         .placeholder = kImage,
                                                         .image_token = kImage,
                                                         .expansion = image_run(kImage)});
}

std::vector<BuiltinTemplate> builtin_templates() {
  return {{"lightonocr", joined({kShowMacro, kTurns})}};
}

/// The model is given the image alone.
std::optional<OcrConvention> ocr_convention(const Tokenizer& /*tokenizer*/) {
  return OcrConvention{};
}

}  // namespace fovea::lighton_ocr
