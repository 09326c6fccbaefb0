#include "models/common/grid_rope.h"
#include "models/common/image_run.h"
#include "models/common/template_format.h"
#include "models/paddleocr_vl/paddleocr_vl.h"

namespace fovea::paddleocr_vl {
namespace {

constexpr std::string_view kImage = "<|IMAGE_PLACEHOLDER|>";

/// A message's images come before its text. `answer` opens an answer.
constexpr std::string_view kTurns = R"(<|begin_of_sentence|>{% for turn in messages if turn.role != 'tool' %}
{{ {'system': '', 'user': 'User: ', 'assistant': answer}[turn.role] -}}
{% for part in ([] if turn.content is string else turn.content) if part.type == 'image' %}
<|IMAGE_START|><|IMAGE_PLACEHOLDER|><|IMAGE_END|>{% endfor %}
{{ show(turn) }}{{ '</s>' if turn.role == 'assistant' else '\n' }}{% endfor %}
{{ answer if add_generation_prompt }})";

FormatSettings text_settings(std::string_view chat_template) {
  return {.chosen_template = chat_template, .fallback_template = "paddleocr-vl", .stop_tokens = {"</s>"}};
}

}  // namespace

std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template) {
  FormatSettings settings = text_settings(chat_template);
  settings.placeholder = "<|IMAGE_START|><|IMAGE_PLACEHOLDER|><|IMAGE_END|>";
  settings.image_token = kImage;
  settings.expansion = image_run(kImage, "<|IMAGE_START|>", "<|IMAGE_END|>");
  settings.arrange = spread_over_grid;
  return std::make_unique<TemplateFormat>(folder, tokenizer, std::move(settings));
}

std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template) {
  return std::make_unique<TemplateFormat>(folder, tokenizer, text_settings(chat_template));
}

std::vector<BuiltinTemplate> builtin_templates() {
  return {{"paddleocr-vl", joined({kShowMacro, R"({% set answer = 'Assistant:\n' %})", kTurns})},
          {"paddleocr-vl-v1", joined({kShowMacro, "{% set answer = 'Assistant: ' %}", kTurns})}};
}

std::vector<KnownConvention> ocr_conventions() {
  return {{.convention = {.prompt = "OCR:",
                          .name = "paddleocr-vl",
                          .regions = {.table = "Table Recognition:", .formula = "Formula Recognition:"},
                          .reads_regions = true,
                          .page_side = kSideForRegions}}};
}

}  // namespace fovea::paddleocr_vl
