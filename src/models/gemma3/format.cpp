#include "models/common/template_format.h"
#include "models/gemma3/gemma3.h"

namespace fovea::gemma3 {
namespace {

std::string expansion(const ImagePlan& plan) {
  std::string view = "\n\n<start_of_image>";
  for (std::size_t i = 0; i < plan.rows.size() / plan.tiles.size(); ++i) view += kImageToken;
  view += "<end_of_image>\n\n";
  if (plan.tiles.size() == 1) return view;
  std::string text = "Here is the original image " + view + " and here are some crops to help you see better";
  for (std::size_t i = 1; i < plan.tiles.size(); ++i) text += " " + view;
  return text;
}

FormatSettings text_settings(std::string_view chat_template) {
  return {.chosen_template = chat_template,
          .fallback_template = "gemma",
          .stop_tokens = {"<eos>", "<end_of_turn>"},
          .first_unsampled = kImageToken};
}

}  // namespace

std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template) {
  FormatSettings settings = text_settings(chat_template);
  settings.placeholder = "<start_of_image>";
  settings.image_token = kImageToken;
  settings.expansion = expansion;
  settings.arrange = attend_both_ways;
  return std::make_unique<TemplateFormat>(folder, tokenizer, std::move(settings));
}

std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template) {
  return std::make_unique<TemplateFormat>(folder, tokenizer, text_settings(chat_template));
}

}  // namespace fovea::gemma3
