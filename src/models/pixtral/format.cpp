#include "models/common/template_format.h"
#include "models/pixtral/pixtral.h"

namespace fovea::pixtral {
namespace {

constexpr std::string_view kImage = "[IMG]";
constexpr std::string_view kEnd = "</s>";

std::string expansion(const ImagePlan& plan) {
  std::string text;
  for (int row = 1; row <= plan.grid.height; ++row) {
    for (int column = 0; column < plan.grid.width; ++column) text += kImage;
    text += row < plan.grid.height ? "[IMG_BREAK]" : "[IMG_END]";
  }
  return text;
}

/// For the models with system turns. Small 3.2 brought another way to call tools, with a token of its own.
std::string_view template_with_system(const ModelFolder& folder, const Tokenizer& tokenizer) {
  if (is_ministral(decoder_config(folder.config("config.json")))) return "mistral-v13";
  return tokenizer.find("[ARGS]") ? "mistral-v11" : "mistral-v7-tekken";
}

}  // namespace

std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template) {
  const bool is_mistral_small = PixtralConfig(folder.config("config.json")).is_mistral_small;
  return std::make_unique<TemplateFormat>(
      folder, tokenizer,
      FormatSettings{
          .chosen_template = chat_template,
          .fallback_template = is_mistral_small ? template_with_system(folder, tokenizer) : "pixtral",
          .stop_tokens = {kEnd},
          .placeholder = kImage,
          .image_token = kImage,
          .expansion = expansion});
}

std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template) {
  // SentencePiece vocabularies have a space after each tag, and the later Tekken ones have system turns.
  std::string_view fallback =
      tokenizer.find("[SYSTEM_PROMPT]") ? template_with_system(folder, tokenizer) : "pixtral";
  if (tokenizer.strips_leading_space()) fallback = "mistral-v3";
  return std::make_unique<TemplateFormat>(
      folder, tokenizer,
      FormatSettings{.chosen_template = chat_template, .fallback_template = fallback, .stop_tokens = {kEnd}});
}

}  // namespace fovea::pixtral
