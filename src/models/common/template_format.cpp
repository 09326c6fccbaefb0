#include "models/common/template_format.h"

#include <algorithm>

namespace fovea {
namespace {

FormatTokens find_tokens(const Tokenizer& tokenizer, const FormatSettings& settings) {
  FormatTokens tokens;
  if (!settings.image_token.empty()) tokens.image = required_token(tokenizer, settings.image_token);
  for (const std::string_view stop : settings.stop_tokens) {
    if (const auto id = tokenizer.find(stop)) tokens.stops.push_back(*id);
  }
  if (!settings.message_start.empty())
    tokens.message_start = tokenizer.find(settings.message_start).value_or(-1);
  if (!settings.first_unsampled.empty())
    tokens.sampled = tokenizer.find(settings.first_unsampled).value_or(INT_MAX);
  if (!settings.video_token.empty()) tokens.video = tokenizer.find(settings.video_token).value_or(-1);
  return tokens;
}

}  // namespace

void attend_both_ways(std::span<RowLayout> rows, int run_length, const ImagePlan& /*image*/) {
  for (RowLayout& row : rows.first(run_length)) row.visible.last = rows[run_length - 1].visible.last;
}

TemplateFormat::TemplateFormat(const ModelFolder& folder, const Tokenizer& tokenizer, FormatSettings settings)
    : PromptFormat(find_tokens(tokenizer, settings)),
      tokenizer_(tokenizer),
      settings_(std::move(settings)),
      adds_start_token_(!folder.has_makers_template() || !settings_.chosen_template.empty()),
      renderer_(folder, {settings_.chosen_template, settings_.fallback_template, settings_.placeholder,
                         settings_.video.placeholder}) {
  video_ = settings_.video;
}

TokenizedPrompt TemplateFormat::tokenize(const PromptText& text, std::span<const ImagePlan> images) const {
  return adds_start_token_ ? tokenize_raw(text, images) : arranged(encode(text, images), images);
}

TokenizedPrompt TemplateFormat::tokenize_raw(const PromptText& text,
                                             std::span<const ImagePlan> images) const {
  std::vector<TokenId> tokens = encode(text, images);
  const std::vector<TokenId> start = tokenizer_.encode({}, true);
  if (!start.empty() && (tokens.empty() || tokens.front() != start.front()))
    tokens.insert(tokens.begin(), start.front());
  return arranged(std::move(tokens), images);
}

std::vector<TokenId> TemplateFormat::encode(const PromptText& text, std::span<const ImagePlan> images) const {
  if (settings_.placeholder.empty()) return tokenizer_.encode(text, false);
  const auto expand = [&](std::size_t i) { return settings_.expansion(images[i]); };
  return tokenizer_.encode(expand_placeholders(text, settings_.placeholder, images.size(), expand), false);
}

TokenizedPrompt TemplateFormat::arranged(std::vector<TokenId> tokens,
                                         std::span<const ImagePlan> images) const {
  if (!settings_.arrange) return {std::move(tokens)};
  std::vector<RowLayout> layout;
  for (int row = 0; row < std::ssize(tokens); ++row) layout.push_back({{static_cast<float>(row)}, {0, row}});
  auto end = tokens.begin();
  for (const ImagePlan& image : images) {
    // Stray image tokens in a raw prompt upset the count, which the planner then refuses.
    for (int left = image.tokens(); left > 0 && end != tokens.end();) {
      const auto first = std::find(end, tokens.end(), tokens_.image);
      // The tiles of a clip may follow each other with no marker between them.
      const auto limit = first + std::min<std::ptrdiff_t>(left, tokens.end() - first);
      end = std::find_if(first, limit, [&](TokenId token) { return token != tokens_.image; });
      const int length = static_cast<int>(end - first);
      settings_.arrange(std::span(layout).subspan(first - tokens.begin()), length, image);
      left -= length;
    }
  }
  return {.tokens = std::move(tokens), .layout = std::move(layout)};
}

}  // namespace fovea
