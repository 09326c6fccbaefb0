#include <fmt/core.h>

#include "models/common/template_format.h"
#include "models/idefics3/idefics3.h"

namespace fovea::idefics3 {
namespace {

constexpr std::string_view kImage = "<image>";
constexpr std::string_view kBorder = "<fake_token_around_image>";

/// Written as text, since some vocabularies lack some of these markers and spell them out.
std::string expansion(const ImagePlan& plan) {
  std::string tile;
  for (std::size_t i = 0; i < plan.rows.size() / plan.tiles.size(); ++i) tile += kImage;
  std::string text;
  if (plan.tiles.size() > 1) {
    for (int row = 1; row <= plan.grid.height; ++row) {
      for (int column = 1; column <= plan.grid.width; ++column) {
        text += fmt::format("{}<row_{}_col_{}>{}", kBorder, row, column, tile);
      }
      text += '\n';
    }
    text += '\n';
  }
  return text + fmt::format("{0}<global-img>{1}{0}", kBorder, tile);
}

}  // namespace

std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template) {
  // The docling models have another chat format, and no built-in template.
  const bool falls_back = !folder.has_makers_template() && tokenizer.find("<end_of_utterance>") &&
                          !tokenizer.find("<|start_of_role|>");
  return std::make_unique<TemplateFormat>(folder, tokenizer,
                                          FormatSettings{.chosen_template = chat_template,
                                                         .fallback_template = falls_back ? "smolvlm" : "",
                                                         .placeholder = kImage,
                                                         .image_token = kImage,
                                                         .expansion = expansion,
                                                         .video = video_markup()});
}

}  // namespace fovea::idefics3
