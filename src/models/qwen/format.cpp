#include "models/common/grid_rope.h"
#include "models/common/image_run.h"
#include "models/common/template_format.h"
#include "models/qwen/qwen.h"

namespace fovea::qwen {
namespace {

constexpr std::string_view kImage = "<|image_pad|>";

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
  settings.expansion = image_run(kImage, "<|vision_start|>", "<|vision_end|>");
  settings.arrange = spread_over_grid;
  add_video_format(model, settings);
  return std::make_unique<TemplateFormat>(folder, tokenizer, std::move(settings));
}

std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template) {
  return std::make_unique<TemplateFormat>(folder, tokenizer, text_settings(chat_template));
}

}  // namespace fovea::qwen
