#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "chat/reply_form.h"
#include "chat/traits.h"
#include "checkpoint/model_folder.h"
#include "tokenizer/tokenizer.h"

namespace fovea {

/// Each template is Jinja source or a built-in name, and may be empty.
struct TemplateChoice {
  std::string_view chosen_template;    ///< in place of the checkpoint's own
  std::string_view fallback_template;  ///< for a checkpoint that has none

  /// What a template writes for an image part. If it does not, or this is empty, images go into the text.
  std::string_view image_placeholder;
  std::string_view video_placeholder;  ///< likewise
};

/// A model's chat template, given every chat in a form that it shows in full.
class ChatRenderer {
 public:
  ChatRenderer(const ModelFolder& folder, const TemplateChoice& settings);

  /// Empty if there is no template.
  const std::string& source() const { return source_; }

  /// Fails if there is no template.
  PromptText render(Chat chat) const;

  /// `variables` as in Prompt::template_variables.
  ReplyForm reply_form(std::string_view variables) const;

 private:
  std::string source_;
  std::string image_placeholder_;
  std::string video_placeholder_;
  std::optional<ChatTemplate> template_;
  TemplateTraits traits_;
};

/// Replaces the placeholders in order, with expansion(0), expansion(1), ... Fails unless there are `count`.
PromptText expand_placeholders(const PromptText& text, std::string_view placeholder, std::size_t count,
                               const std::function<std::string(std::size_t)>& expansion,
                               std::string_view kind = "image");

/// Fails if the tokenizer lacks the token.
TokenId required_token(const Tokenizer& tokenizer, std::string_view token);

}  // namespace fovea
