#include <algorithm>

#include "models/common/template_format.h"
#include "models/qwen/qwen.h"

namespace fovea::qwen {
namespace {

constexpr std::string_view kImage = "<|image_pad|>";

std::string expansion(const ImagePlan& plan) {
  std::string text = "<|vision_start|>";
  for (int row = 0; row < plan.tokens(); ++row) text += kImage;
  return text + "<|vision_end|>";
}

/// An image's tokens share one t and spread over y and x. What follows lies beyond the longer of its sides.
void arrange(std::span<RowLayout> rows, int length, const ImagePlan& image) {
  const int saved = length - std::max(image.grid.width, image.grid.height);
  for (int i = 0; i < length; ++i) {
    const int y = i / image.grid.width;
    rows[i].position = {rows[0].position.t, static_cast<float>(y), static_cast<float>(i % image.grid.width)};
  }
  for (RowLayout& row : rows.subspan(length)) row.position.t -= static_cast<float>(saved);
}

FormatSettings text_settings(std::string_view chat_template) {
  return {.chosen_template = chat_template,
          .fallback_template = "chatml",
          .stop_tokens = {"<|im_end|>", "<|endoftext|>"},
          .message_start = "<|im_start|>"};
}

}  // namespace

std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template) {
  FormatSettings settings = text_settings(chat_template);
  const QwenConfig model(folder.config("config.json"));
  settings.fallback_template = model.is_hybrid ? "qwen3.5" : model.is_qwen3 ? "qwen3-vl" : "qwen2.5-vl";
  settings.placeholder = "<|vision_start|><|image_pad|><|vision_end|>";
  settings.image_token = kImage;
  settings.expansion = expansion;
  settings.arrange = arrange;
  add_video_format(model, settings);
  return std::make_unique<TemplateFormat>(folder, tokenizer, std::move(settings));
}

std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template) {
  return std::make_unique<TemplateFormat>(folder, tokenizer, text_settings(chat_template));
}

}  // namespace fovea::qwen
