#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "models/common/chat_renderer.h"
#include "models/prompt_format.h"

namespace fovea {

/// A text-only family leaves out everything about images.
struct FormatSettings {
  std::string_view chosen_template;           ///< in place of the checkpoint's own
  std::string_view fallback_template;         ///< for a checkpoint that has none
  std::vector<std::string_view> stop_tokens;  ///< those that the vocabulary lacks are skipped
  std::string_view message_start;             ///< as in FormatTokens
  std::string_view first_unsampled;           ///< neither this token nor a later one is ever drawn

  std::string_view placeholder;  ///< what a template writes for an image
  std::string_view image_token;
  std::function<std::string(const ImagePlan&)> expansion;  ///< the text that replaces a placeholder

  /// Changes a causal layout for each run of an image's tokens, in order. `rows` has each token's layout,
  /// from the run to the prompt's end.
  std::function<void(std::span<RowLayout> rows, int run_length, const ImagePlan& image)> arrange;

  VideoMarkup video;
  std::string_view video_token;  ///< as in FormatTokens
};

/// For FormatSettings::arrange: the tokens of one image attend to each other in both directions. Its markers
/// stay causal.
void attend_both_ways(std::span<RowLayout> rows, int run_length, const ImagePlan& image);

/// The usual format: the chat template writes a placeholder for each image, which is expanded as text.
class TemplateFormat final : public PromptFormat {
 public:
  TemplateFormat(const ModelFolder& folder, const Tokenizer& tokenizer, FormatSettings settings);

  std::string chat_template() const override { return renderer_.source(); }
  PromptText render(Chat chat) const override { return renderer_.render(std::move(chat)); }
  ReplyForm reply_form(std::string_view variables) const override { return renderer_.reply_form(variables); }
  PromptText placeholder(int /*image*/) const override { return PromptText::markup(settings_.placeholder); }

  /// The makers' template writes the start token itself. Any other is taken as raw text is.
  TokenizedPrompt tokenize(const PromptText& text, std::span<const ImagePlan> images) const override;
  /// The tokenizer's start token comes first, once.
  TokenizedPrompt tokenize_raw(const PromptText& text, std::span<const ImagePlan> images) const override;

 private:
  std::vector<TokenId> encode(const PromptText& text, std::span<const ImagePlan> images) const;
  TokenizedPrompt arranged(std::vector<TokenId> tokens, std::span<const ImagePlan> images) const;

  Tokenizer tokenizer_;
  FormatSettings settings_;
  bool adds_start_token_;
  ChatRenderer renderer_;
};

}  // namespace fovea
