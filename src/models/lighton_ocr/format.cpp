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

std::vector<KnownConvention> ocr_conventions() {
  using enum OcrConvention::Markup;
  // Version 3 has the 1B model's design or Qwen3.5's, so only its name shows it.
  static constexpr std::string_view kThirdTypes[] = {"lighton_ocr", "mistral3", "qwen3_5"};
  return {
      {.convention = {.markup = markdown,
                      .name = "lightonocr",
                      .sampling = {.temperature = 0.2F, .top_k = 0, .top_p = 0.9F, .min_p = 0, .seed = 0}}},
      {.convention = {.prompt = "grounding",
                      .markup = grounded,
                      .name = "lightonocr-3",
                      .sampling = {.temperature = 0.1F, .top_k = 0, .top_p = 1, .min_p = 0, .seed = 0},
                      .page_side = 2048,
                      .template_variables = kWithoutThinking},
       .name_part = "lightonocr3",
       .model_types = kThirdTypes,
       .image_tokens = kTokensOfALargePage}};
}

}  // namespace fovea::lighton_ocr
